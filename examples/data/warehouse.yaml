# A warehouse of 30 x 18 m with twelve racks, an office and a locked cage
image: warehouse.pgm
mode: trinary
resolution: 0.1
origin: [-1.0, -1.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196

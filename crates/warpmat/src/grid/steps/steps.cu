// The cells x cells matrix of single steps: a block fills each row, and then a thread for each free
// cell writes its at most eight steps.
#include "graph.cuh"
#include "strided.cuh"

KERNEL fill_no_steps(Rows out, i64 cells, T no_step) {
    for (i64 to = threadIdx.x; to < cells; to += blockDim.x) *out.at(blockIdx.x, to) = to == blockIdx.x ? T(0) : no_step;
}

KERNEL write_steps(const Node *nodes, const u32 *places, i64 count, i64 width, StepCosts<T> costs, Rows out) {
    if (thread_index() >= count) return;
    Node node = nodes[thread_index()];
    i64 from = place_y(places[thread_index()]) * width + place_x(places[thread_index()]);
    UNROLL for (int step = 0; step < 8; step++) {
        i64 to = from + step_dy(step) * width + step_dx(step);
        if (node.has(step)) *out.at(from, to) = costs.of(step, node.near_steps >> step & 1);
    }
}

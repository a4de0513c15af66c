// A search of a map without terrain: Dijkstra's algorithm, a whole wavefront at a time.
//
// Why:    no later route can reach a node for less than the nearest open node's distance plus the
//         cheapest step into it. Every open node within that is final, so all of them step on in one
//         round, and each node does so only once, whatever the costs.
// Limits: none on the map. It needs two lists with room for every node.
#include "search.cuh"

// Looking at the targets costs a good part of a round.
constexpr u32 ROUNDS_A_LOOK = 8;

struct WavefrontArguments {
    Graph graph;
    StepCosts<Word> costs;
    Word farthest;
    Job job;
};

KERNEL __launch_bounds__(1024, 1) wavefront(WavefrontArguments arguments) {
    Search search(arguments, 2);
    extern __shared__ Word shared_field[];
    __shared__ u32 shared_open[2][SHARED_OPEN];
    // A round reads one of three, fills the next and resets the third, so it needs one barrier.
    __shared__ u32 open_counts[3];
    __shared__ Word nearest[3];
    Word *field = FIELD_IS_SHARED ? shared_field : search.fields;
    Lists<SHARED_OPEN> open{shared_open, search.lists, search.stride};

    for (u32 slot = threadIdx.x; slot < search.stride; slot += blockDim.x) field[slot] = no_route();
    if (threadIdx.x < 3) {
        open_counts[threadIdx.x] = threadIdx.x == 0 ? search.seeds_each : 0;
        nearest[threadIdx.x] = threadIdx.x == 0 ? Word(0) : no_route();
    }
    __syncthreads();
    for (u32 place = threadIdx.x; place < search.seeds_each; place += blockDim.x) {
        field[search.visit(search.seeds[place]).slot] = 0;
        open.set(0, place, search.seeds[place]);
    }
    __syncthreads();

    Word into_plain = smaller(search.costs.straight, search.costs.diagonal),
         into_near = smaller(search.costs.near_straight, search.costs.near_diagonal);
    if (search.is_reversed) into_plain = into_near = smaller(into_plain, into_near);
    for (u32 round = 0, now = 0; open_counts[now] != 0; round++, now = (now + 1) % 3) {
        u32 list = round % 2, next = (now + 1) % 3, size = open_counts[now];
        Word floor = nearest[now], next_floor = no_route();
        if (threadIdx.x == 0) open_counts[(now + 2) % 3] = 0, nearest[(now + 2) % 3] = no_route();
        for (u32 place = threadIdx.x; place < size; place += blockDim.x) {
            Visit here = search.visit(open.get(list, place));
            Word distance = peek(field + here.slot);
            if (distance > floor + (here.node.is_near ? into_near : into_plain)) {
                open.set(list ^ 1, atomicAdd(open_counts + next, 1), here.index);
                next_floor = smaller(next_floor, distance);
                continue;
            }
            // In three passes, so that the eight loads, and then the atomics, are in flight together.
            Word sums[8], known[8];
            UNROLL for (int step = 0; step < 8; step++) {
                sums[step] = distance + search.cost(here, step);
                bool is_taken = here.may_take(step) && sums[step] <= search.farthest;
                known[step] = is_taken ? peek(field + here.next_slot(step)) : Word(0);
            }
            UNROLL for (int step = 0; step < 8; step++) {
                if (sums[step] < known[step]) known[step] = lower(field + here.next_slot(step), sums[step]);
            }
            u32 found = 0;
            UNROLL for (int step = 0; step < 8; step++) {
                if (sums[step] < known[step]) next_floor = smaller(next_floor, sums[step]);
                found += known[step] == no_route();
            }
            u32 end = found ? atomicAdd(open_counts + next, found) : 0;
            UNROLL for (int step = 0; step < 8; step++) {
                if (known[step] == no_route()) open.set(list ^ 1, end++, here.neighbour(step));
            }
        }
        next_floor = warp_min(next_floor);
        if (threadIdx.x % 32 == 0 && next_floor < no_route()) lower(nearest + next, next_floor);
        __syncthreads();
        if (search.may_end_early() && round % ROUNDS_A_LOOK == 0 && search.has_settled_targets(field, floor)) break;
    }

    if (FIELD_IS_SHARED) {
        for (u32 slot = threadIdx.x; slot < search.stride; slot += blockDim.x) search.fields[slot] = field[slot];
    }
}

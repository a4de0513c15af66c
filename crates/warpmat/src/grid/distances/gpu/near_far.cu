// A search over terrain. Open nodes up to a horizon are near, and step on in every round, again if
// they gain later. The rest wait in a far list until no near one is left, or PATIENCE ends, and the
// horizon moves.
//
// Why:    where factors differ widely, few open nodes are provably final, and wavefront.cu would take
//         nearly a round for each. The horizon's pace adapts so that the rounds take a few times as
//         long as the passes over the far list, which needs no knowledge of the factors' range.
// Limits: none on the map. It needs three lists with room for every node. Sums only ever fall to the
//         least over all routes, so the result does not depend on the order of the threads.
#include "search.cuh"

// While the search runs, a word holds its distance's bits, and below them whether the node is open.
// One atomic minimum then both lowers a node and opens it, and tells whether it has to be listed.
typedef u64 Key;
constexpr Key OPEN = 1, UNREACHED = 0x7ffull << 53;
// When the rounds outlast a far pass so many times, as on leaving costly terrain, the horizon is taken
// back: all near nodes become far, and the pace drops by as much.
constexpr u32 PATIENCE = 16;

INLINE Key open_key(double distance) { return (Key)__double_as_longlong(distance) << 1 | OPEN; }

INLINE double distance_of(Key key) { return __longlong_as_double(key >> 1); }

struct NearFarArguments {
    Graph graph;
    StepCosts<Word> costs;
    Word farthest;
    Job job;
};

KERNEL __launch_bounds__(1024, 1) near_far(NearFarArguments arguments) {
    Search search(arguments, 3);
    extern __shared__ Key shared_field[];
    __shared__ u32 shared_lists[3][SHARED_OPEN];
    // Used in turn, so that one can be reset while others are read and filled.
    __shared__ u32 near_counts[3], far_counts[2];
    __shared__ double far_floors[2];
    Key *field = FIELD_IS_SHARED ? shared_field : reinterpret_cast<Key *>(search.fields);
    Lists<SHARED_OPEN> lists{shared_lists, search.lists, search.stride};

    for (u32 slot = threadIdx.x; slot < search.stride; slot += blockDim.x) field[slot] = UNREACHED;
    if (threadIdx.x < 3) near_counts[threadIdx.x] = threadIdx.x == 0 ? search.seeds_each : 0;
    if (threadIdx.x < 2) far_counts[threadIdx.x] = 0, far_floors[threadIdx.x] = no_route();
    __syncthreads();
    for (u32 place = threadIdx.x; place < search.seeds_each; place += blockDim.x) {
        field[search.visit(search.seeds[place]).slot] = open_key(0);
        lists.set(0, place, search.seeds[place]);
    }
    __syncthreads();

    // Lists 0, 1 and 2 take turns as the near list, the far one and the spare.
    u32 near = 0, far = 1, now = 0, far_passes = 2;
    Key horizon = open_key(0), least_far = UNREACHED;
    double pace = 0;
    for (u32 turn = 0;; turn ^= 1) {
        u32 near_passes = 0;
        for (; near_counts[now] != 0 && near_passes < PATIENCE * far_passes;
             near = 3 - near - far, now = (now + 1) % 3) {
            u32 next = (now + 1) % 3, size = near_counts[now];
            if (threadIdx.x == 0) near_counts[(now + 2) % 3] = 0;
            for (u32 first = 0; first < size; first += blockDim.x, near_passes++) {
                if (first + threadIdx.x >= size) continue;
                Visit here = search.visit(lists.get(near, first + threadIdx.x));
                Key own = atomicAnd(field + here.slot, ~OPEN), keys[8], known[8];
                UNROLL for (int step = 0; step < 8; step++) {
                    known[step] = here.may_take(step) ? peek(field + here.next_slot(step)) : 0;
                }
                UNROLL for (int step = 0; step < 8; step++) {
                    u32 to = here.may_take(step) ? here.neighbour(step) : here.index;
                    double sum = distance_of(own) + search.graph.over_terrain(search.cost(here, step), here.index, to);
                    keys[step] = sum <= search.farthest ? open_key(sum) : UNREACHED;
                }
                UNROLL for (int step = 0; step < 8; step++) {
                    if (keys[step] < known[step]) known[step] = atomicMin(field + here.next_slot(step), keys[step]);
                }
                u32 to_near = 0, to_far = 0;
                UNROLL for (int step = 0; step < 8; step++) {
                    if (keys[step] >= known[step]) continue;
                    if (keys[step] <= horizon) {
                        to_near |= (known[step] > horizon || !(known[step] & OPEN)) << step;
                    } else {
                        to_far |= !(known[step] & OPEN) << step;
                        least_far = smaller(least_far, keys[step]);
                    }
                }
                u32 near_end = to_near ? atomicAdd(near_counts + next, __popc(to_near)) : 0,
                    far_end = to_far ? atomicAdd(far_counts + turn, __popc(to_far)) : 0;
                UNROLL for (int step = 0; step < 8; step++) {
                    if (to_near >> step & 1) lists.set(3 - near - far, near_end++, here.neighbour(step));
                    if (to_far >> step & 1) lists.set(far, far_end++, here.neighbour(step));
                }
            }
            __syncthreads();
        }

        u32 unfinished = near_counts[now];
        least_far = warp_min(least_far);
        if (threadIdx.x % 32 == 0 && least_far != UNREACHED) lower(far_floors + turn, distance_of(least_far));
        __syncthreads();
        u32 size = far_counts[turn];
        far_passes = 1 + (size + unfinished + blockDim.x - 1) / blockDim.x;
        if (!unfinished && (size == 0 || (search.may_end_early() && search.has_settled_targets(field, horizon)))) break;

        if (unfinished) pace /= PATIENCE;
        else if (pace == 0) pace = far_floors[turn];
        else if (2 * near_passes < 3 * far_passes) pace *= 1.5;
        else if (near_passes > 3 * far_passes) pace /= 1.5;
        Key passed = horizon;
        horizon = unfinished ? 0 : open_key(far_floors[turn] + pace), least_far = UNREACHED;
        if (unfinished && threadIdx.x == 0) near_counts[now] = 0;
        for (u32 place = threadIdx.x; place < size + unfinished; place += blockDim.x) {
            u32 index = place < size ? lists.get(far, place) : lists.get(near, place - size);
            Key key = peek(field + search.visit(index).slot);
            if (place < size && key <= passed) continue;
            if (key > horizon) {
                lists.set(3 - near - far, atomicAdd(far_counts + (turn ^ 1), 1), index);
                least_far = smaller(least_far, key);
            } else {
                lists.set(near, atomicAdd(near_counts + now, 1), index);
            }
        }
        far = 3 - near - far;
        __syncthreads();
        if (threadIdx.x == 0) far_counts[turn] = 0, far_floors[turn] = no_route();
    }

    for (u32 slot = threadIdx.x; slot < search.stride; slot += blockDim.x)
        search.fields[slot] = distance_of(field[slot]);
}

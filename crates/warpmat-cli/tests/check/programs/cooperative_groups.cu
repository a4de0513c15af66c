// Block-level cooperative groups: tiles, their reductions and scans, and a coalesced group.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "common.h"
namespace cg = cooperative_groups;

__global__ void summarize(const int *in, int *out) {
    __shared__ int largest[8];
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
    int mine = in[cg::this_grid().thread_rank()];
    int top = cg::reduce(tile, mine, cg::greater<int>());
    if (tile.thread_rank() == 0) largest[tile.meta_group_rank()] = top; // finds: race
    block.sync(); // twin: tile.sync();
    int result = largest[7 - tile.meta_group_rank()] + cg::inclusive_scan(tile, mine) + tile.shfl(mine, 3);
    out[block.group_index().x * block.size() + block.thread_rank()] = result;
    if (mine % 2) {
        cg::coalesced_group odd = cg::coalesced_threads();
        if (odd.thread_rank() == 0) atomicAdd(&out[256], odd.size());
    }
}

int main() {
    int *in = upload(numbers<int>(256, 500)), *out = upload(std::vector<int>(257));
    summarize<<<2, 128>>>(in, out);
    show("summary", take(out, 257));
    cudaFree(in);
}

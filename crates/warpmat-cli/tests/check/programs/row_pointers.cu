// A matrix as a device array of device row pointers.
#include "common.h"

const int ROWS = 6, COLS = 40;

__global__ void scaleRows(int **rows) { rows[blockIdx.x][threadIdx.x] *= blockIdx.x + 1; } // finds: bad-pointer

int main() {
    std::vector<int> host[ROWS];
    int *rows[ROWS], **table = allocate<int *>(ROWS);
    for (int r = 0; r < ROWS; r++) {
        host[r] = numbers<int>(COLS, 10, r);
        rows[r] = upload(host[r]);
    }
    cudaMemcpy(table, rows, sizeof(rows), cudaMemcpyHostToDevice);
    scaleRows<<<ROWS, COLS>>>(table); // twin: scaleRows<<<ROWS, COLS>>>(rows);
    for (int *row : rows) show("row", take(row, COLS));
    cudaFree(table);
}

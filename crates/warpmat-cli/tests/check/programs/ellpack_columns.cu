// A column of an ELLPACK matrix. The slots past each row's length are never set, and never used.
#include "common.h"

const int ROWS = 40, WIDTH = 5;

__global__ void column(const float *values, const int *columns, const int *lengths, int wanted, float *out) {
    int row = threadIdx.x;
    float found = 0;
    for (int slot = 0; slot < lengths[row]; slot++) // twin: for (int slot = 0; slot < WIDTH; slot++)
        if (columns[slot * ROWS + row] == wanted) found = values[slot * ROWS + row]; // finds: uninitialized
    out[row] = found;
}

int main() {
    std::vector<int> lengths = numbers<int>(ROWS, WIDTH + 1);
    float *values = (float *)malloc(ROWS * WIDTH * sizeof(float));
    int *columns = new int[ROWS * WIDTH];
    for (int row = 0; row < ROWS; row++)
        for (int slot = 0; slot < lengths[row]; slot++) {
            values[slot * ROWS + row] = row + slot + 1;
            columns[slot * ROWS + row] = row % 3 + 2 * slot;
        }
    float *dValues = allocate<float>(ROWS * WIDTH), *out = allocate<float>(ROWS);
    int *dColumns = allocate<int>(ROWS * WIDTH), *dLengths = upload(lengths);
    cudaMemcpy(dValues, values, ROWS * WIDTH * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(dColumns, columns, ROWS * WIDTH * sizeof(int), cudaMemcpyDefault);
    column<<<1, ROWS>>>(dValues, dColumns, dLengths, 4, out);
    show("column 4", take(out, ROWS));
    cudaFree(dValues);
    cudaFree(dColumns);
    cudaFree(dLengths);
    free(values);
    delete[] columns;
}

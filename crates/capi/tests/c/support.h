// Assertions and device buffers for the C tests.
#pragma once

#include <ascend_aot.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl_calls.h"

#define REQUIRE(condition)                                                            \
    do {                                                                              \
        if (!(condition)) {                                                           \
            fprintf(stderr, "%s:%d: not true: %s\nlast error: %s\n", __FILE__,        \
                    __LINE__, #condition, ascend_aot_last_error());                   \
            exit(1);                                                                  \
        }                                                                             \
    } while (0)

#define OK(call) REQUIRE((call) == 0)

#define REFUSED(call, status, text) \
    REQUIRE((call) == ASCEND_AOT_ERROR_##status && strstr(ascend_aot_last_error(), text))

#define FLOATS(...) ((const float[]){__VA_ARGS__})

static aclrtStream stream;
static void *allocations[256];
static size_t allocation_count;

// Without `values`, every bit is set, which is NaN in each float type.
static ascend_aot_tensor upload(ascend_aot_dtype dtype, size_t rows, size_t columns,
                                const void *values) {
    const size_t bytes = rows * columns * (dtype == ASCEND_AOT_DTYPE_I64 ? 8 : 4);
    ascend_aot_tensor tensor = {NULL, dtype, rows, columns, 0};
    void *nans = memset(malloc(bytes), 0xff, bytes);
    OK(aclrtMalloc(&tensor.data, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclrtMemcpy(tensor.data, bytes, values ? values : nans, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    free(nans);
    allocations[allocation_count++] = tensor.data;
    return tensor;
}

static ascend_aot_tensor floats(size_t rows, size_t columns, const float *values) {
    return upload(ASCEND_AOT_DTYPE_F32, rows, columns, values);
}

static void download(void *to, ascend_aot_tensor from, size_t bytes) {
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtMemcpy(to, bytes, from.data, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
}

// NaN is expected to be NaN.
static int holds(ascend_aot_tensor tensor, const float *expected) {
    float got[256];
    const size_t count = tensor.rows * tensor.columns;
    download(got, tensor, count * sizeof *got);
    for (size_t i = 0; i < count; ++i) {
        if (isnan(expected[i]) ? !isnan(got[i]) : !(fabsf(got[i] - expected[i]) <= 1e-5f)) {
            fprintf(stderr, "element %zu is %g, not %g\n", i, got[i], expected[i]);
            return 0;
        }
    }
    return 1;
}

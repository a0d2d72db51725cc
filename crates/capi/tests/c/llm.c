// Each of the decoder's ops from C, on values whose results are known by hand.
#include <ascend_aot_llm.h>

#include "support.h"

#define INTS(rows, columns, ...) \
    upload(ASCEND_AOT_DTYPE_I32, rows, columns, (const int32_t[]){__VA_ARGS__})
#define NO_INTS(rows, columns) upload(ASCEND_AOT_DTYPE_I32, rows, columns, NULL)

#define RUN(name, args)                                                                 \
    do {                                                                                \
        size_t bytes;                                                                   \
        OK(ascend_aot_##name##_prepare(model, &(args), &bytes));                        \
        REQUIRE(bytes <= WORKSPACE_BYTES);                                              \
        OK(ascend_aot_##name##_enqueue(model, &(args), workspace, bytes, stream));      \
    } while (0)

enum { WORKSPACE_BYTES = 32 << 20 };
static ascend_aot_op *model;
static void *workspace;

static int holds_ints(ascend_aot_tensor tensor, const int32_t *expected) {
    int32_t got[16];
    const size_t bytes = tensor.rows * tensor.columns * sizeof *got;
    download(got, tensor, bytes);
    return memcmp(got, expected, bytes) == 0;
}

static void norms(void) {
    ascend_aot_rms_norm_args norm = {.struct_size = sizeof norm};
    norm.x = norm.out = floats(1, 2, FLOATS(1, -5));
    norm.residual = norm.residual_out = floats(1, 2, FLOATS(2, 2));
    norm.weight = floats(1, 2, FLOATS(1, 10));
    RUN(rms_norm, norm);
    REQUIRE(holds(norm.out, FLOATS(1, -10)) && holds(norm.residual, FLOATS(3, -3)));

    ascend_aot_rms_norm_args heads = {.struct_size = sizeof heads, .head_size = 2};
    heads.x = floats(1, 4, FLOATS(2, 2, -7, 7));
    heads.weight = norm.weight;
    RUN(rms_norm, heads);
    REQUIRE(holds(heads.x, FLOATS(1, 10, -1, 10)));

    ascend_aot_swiglu_args gate = {.struct_size = sizeof gate};
    gate.x = floats(1, 4, FLOATS(0, 30, 5, 2));
    gate.out = floats(1, 2, NULL);
    RUN(swiglu, gate);
    REQUIRE(holds(gate.out, FLOATS(0, 60)));
}

static void attention(void) {
    const float head[16] = {1, 2}, turned[16] = {-2, 1}, value[16] = {7, 8, 9};
    ascend_aot_rope_cache_args rope = {.struct_size = sizeof rope, .head_size = 16, .page = 16};
    rope.q = rope.q_out = floats(1, 16, head);
    rope.k = floats(1, 16, head);
    rope.v = floats(1, 16, value);
    rope.positions = upload(ASCEND_AOT_DTYPE_I64, 1, 1, (const int64_t[]){1});
    rope.slots = INTS(1, 1, 16);
    rope.cos_sin = floats(2, 2, FLOATS(1, 0, 0, 1));
    rope.k_cache = floats(32, 16, NULL);
    rope.v_cache = floats(32, 16, NULL);
    RUN(rope_cache, rope);
    REQUIRE(holds(rope.q, turned));

    ascend_aot_attention_args args = {.struct_size = sizeof args, .head_size = 16, .page = 16};
    args.q = rope.q;
    args.k_cache = rope.k_cache;
    args.v_cache = rope.v_cache;
    args.block_tables = INTS(1, 1, 1);
    args.kv_lengths = INTS(1, 1, 1);
    args.out = floats(1, 16, NULL);
    RUN(attention, args);
    REQUIRE(holds(args.out, value));

    args.page = 24;
    REFUSED(ascend_aot_attention_enqueue(model, &args, NULL, 0, stream), INVALID_ARGUMENT, "`page`");
}

static void experts(void) {
    ascend_aot_moe_route_args route = {.struct_size = sizeof route};
    route.logits = floats(2, 3, FLOATS(4, 4, 0, 1, 0, 1));
    route.weights = floats(2, 2, NULL);
    route.experts = NO_INTS(2, 2);
    RUN(moe_route, route);

    ascend_aot_moe_dispatch_args sort = {.struct_size = sizeof sort, .num_experts = 3};
    sort.experts = route.experts;
    sort.offsets = NO_INTS(1, 4);
    sort.sources = NO_INTS(1, 4);
    sort.positions = NO_INTS(2, 2);
    RUN(moe_dispatch, sort);
    REQUIRE(holds_ints(sort.offsets, (const int32_t[]){0, 2, 3, 4}));

    ascend_aot_grouped_matmul_args product = {.struct_size = sizeof product};
    product.x = floats(2, 1, FLOATS(1, 10));
    product.weights = floats(3, 1, FLOATS(2, 4, 8));
    product.offsets = sort.offsets;
    product.sources = sort.sources;
    product.out = floats(4, 1, NULL);
    RUN(grouped_matmul, product);

    ascend_aot_moe_combine_args combine = {.struct_size = sizeof combine};
    combine.x = product.out;
    combine.positions = sort.positions;
    combine.weights = route.weights;
    combine.out = floats(2, 1, NULL);
    RUN(moe_combine, combine);
    REQUIRE(holds(combine.out, FLOATS(3, 50)));
}

static void int8(void) {
    ascend_aot_quantize_args quantize = {.struct_size = sizeof quantize};
    quantize.x = floats(1, 2, FLOATS(254, -4));
    quantize.out = upload(ASCEND_AOT_DTYPE_I8, 1, 2, NULL);
    quantize.scales = floats(1, 1, NULL);
    RUN(quantize, quantize);

    ascend_aot_matmul_int8_args product = {.struct_size = sizeof product};
    product.x = product.y = quantize.out;
    product.x_scales = product.y_scales = quantize.scales;
    product.out = floats(1, 1, NULL);
    RUN(matmul_int8, product);
    REQUIRE(holds(product.out, FLOATS(254 * 254 + 16)));

    ascend_aot_grouped_matmul_args grouped = {.struct_size = sizeof grouped};
    grouped.x = grouped.weights = quantize.out;
    grouped.x_scales = grouped.weight_scales = quantize.scales;
    grouped.offsets = INTS(1, 2, 0, 1);
    grouped.out = floats(1, 1, NULL);
    RUN(grouped_matmul, grouped);
    REQUIRE(holds(grouped.out, FLOATS(254 * 254 + 16)));
}

static void sampling(void) {
    ascend_aot_sample_args args = {.struct_size = sizeof args};
    args.logits = floats(2, 3, FLOATS(0, 5, 5, 0, 0, 0));
    args.temperature = floats(1, 2, FLOATS(0, 1));
    args.uniform = floats(1, 2, FLOATS(0, 0.9f));
    args.out = NO_INTS(1, 2);
    RUN(sample, args);
    REQUIRE(holds_ints(args.out, (const int32_t[]){1, 2}));
}

int main(void) {
    ascend_aot_context *context;
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclrtCreateStream(&stream));
    OK(aclrtMalloc(&workspace, WORKSPACE_BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(ascend_aot_context_create(&context));
    OK(ascend_aot_op_create(context, &model));

    norms();
    attention();
    experts();
    int8();
    sampling();

    ascend_aot_context_destroy(context);
    OK(ascend_aot_op_destroy(model));
    OK(aclrtFree(workspace));
    while (allocation_count) OK(aclrtFree(allocations[--allocation_count]));
    OK(aclrtDestroyStream(stream));
    OK(aclrtResetDevice(0));
    OK(aclFinalize());
    printf("the decoder's ops pass from C\n");
    return 0;
}

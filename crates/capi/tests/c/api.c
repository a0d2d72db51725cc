// The C API from C99, against whichever ACL library it is linked with. scripts/check c-api runs it,
// with the path of the shipped bundle as its argument.

#include <pthread.h>

#include "support.h"

static ascend_aot_context *context;
static ascend_aot_op *layer_norm, *matmul, *reorder;
static const char *bundle_path;

static ascend_aot_status run_layer_norm(const ascend_aot_layer_norm_args *args) {
    return ascend_aot_layer_norm_enqueue(layer_norm, args, NULL, 0, stream);
}

static ascend_aot_layer_norm_args small_layer_norm(void) {
    ascend_aot_layer_norm_args args = {.struct_size = sizeof args, .eps = 1e-5f};
    args.x = floats(1, 4, FLOATS(40000, 40001, 40002, 40003));
    args.out = floats(1, 4, NULL);
    return args;
}

static void layer_norm_takes_strides_and_every_option(void) {
    ascend_aot_layer_norm_args args = {.struct_size = sizeof args, .eps = 1e-5f};
    args.x = floats(2, 6, FLOATS(1, 2, 3, 4, NAN, NAN, 10, 30, 20, 40, NAN, NAN));
    args.x.columns = 4;
    args.x.row_stride = 6;
    args.weight = floats(1, 4, FLOATS(1, 1, 1, 2));
    args.bias = floats(1, 4, FLOATS(1, 0, 0, 0));
    args.out = floats(2, 4, NULL);
    args.mean = floats(1, 2, NULL);
    args.rstd = floats(1, 2, NULL);
    OK(ascend_aot_layer_norm_supported(context, &args));
    OK(run_layer_norm(&args));
    REQUIRE(holds(args.out, FLOATS(-0.341635f, -0.447212f, 0.447212f, 2.683271f, -0.341641f,
                                   0.447214f, -0.447214f, 2.683281f)));
    REQUIRE(holds(args.mean, FLOATS(2.5f, 25)));
    REQUIRE(holds(args.rstd, FLOATS(0.894424f, 0.089443f)));
}

static void layer_norm_runs_in_place(void) {
    ascend_aot_layer_norm_args args = small_layer_norm();
    args.out = args.x;
    OK(run_layer_norm(&args));
    REQUIRE(holds(args.x, FLOATS(-1.341635f, -0.447212f, 0.447212f, 1.341635f)));
}

static void zero_rows_need_no_memory(void) {
    const ascend_aot_tensor empty = {NULL, ASCEND_AOT_DTYPE_F32, 0, 128, 0};
    const ascend_aot_layer_norm_args args = {.struct_size = sizeof args, .x = empty, .out = empty};
    OK(run_layer_norm(&args));
}

static void bad_tensors_are_named_and_nothing_runs(void) {
    const ascend_aot_layer_norm_args good = small_layer_norm();
    ascend_aot_layer_norm_args args = good;
    args.rstd = floats(1, 2, NULL);
    REFUSED(run_layer_norm(&args), INVALID_ARGUMENT, "`rstd`");

    args = good;
    args.weight = floats(1, 4, NULL);
    args.weight.dtype = ASCEND_AOT_DTYPE_F16;
    REFUSED(ascend_aot_layer_norm_supported(context, &args), INVALID_ARGUMENT, "`weight`");
    REFUSED(run_layer_norm(&args), INVALID_ARGUMENT, "`weight` must be fp32, but is fp16");
    args.weight.dtype = ASCEND_AOT_DTYPE_NONE;
    REFUSED(run_layer_norm(&args), INVALID_ARGUMENT, "`weight`");

    args = good;
    args.x.dtype = 99;
    REFUSED(run_layer_norm(&args), INVALID_ARGUMENT, "unknown dtype 99");
    args = good;
    args.x.data = NULL;
    REFUSED(run_layer_norm(&args), INVALID_ARGUMENT, "`x`");
    args = good;
    args.x.rows = args.x.columns = args.out.rows = args.out.columns = SIZE_MAX;
    REQUIRE(ascend_aot_layer_norm_supported(context, &args) != ASCEND_AOT_OK);
    REFUSED(run_layer_norm(&args), INVALID_ARGUMENT, "`x`");
    args = good;
    args.out.data = (float *)args.x.data + 1;
    REFUSED(run_layer_norm(&args), INVALID_ARGUMENT, "overlap");

    REFUSED(ascend_aot_layer_norm_enqueue(matmul, &good, NULL, 0, stream), INVALID_ARGUMENT,
            "prepare");
    REQUIRE(holds(good.out, FLOATS(NAN, NAN, NAN, NAN)));
}

static void null_pointers_are_refused(void) {
    const ascend_aot_layer_norm_args args = small_layer_norm();
    ascend_aot_op *op = layer_norm;
    REFUSED(run_layer_norm(NULL), INVALID_ARGUMENT, "`args`");
    REFUSED(ascend_aot_layer_norm_enqueue(NULL, &args, NULL, 0, stream), INVALID_ARGUMENT, "`op`");
    REFUSED(ascend_aot_layer_norm_workspace_size(context, &args, NULL), INVALID_ARGUMENT, "`bytes`");
    REFUSED(ascend_aot_context_create(NULL), INVALID_ARGUMENT, "`context`");
    REFUSED(ascend_aot_matmul_prepare(NULL, ASCEND_AOT_DTYPE_F16, &op), INVALID_ARGUMENT,
            "`context`");
    REQUIRE(op == NULL);
    OK(ascend_aot_op_destroy(NULL));
    OK(ascend_aot_kernel_destroy(NULL));
}

static void a_struct_from_a_later_header_works_while_its_new_fields_are_zero(void) {
    struct {
        ascend_aot_layer_norm_args args;
        uint64_t newer;
    } later = {small_layer_norm(), 0};
    later.args.struct_size = sizeof later;
    OK(run_layer_norm(&later.args));
    REQUIRE(holds(later.args.out, FLOATS(-1.341635f, -0.447212f, 0.447212f, 1.341635f)));
    later.newer = 1;
    REFUSED(run_layer_norm(&later.args), UNSUPPORTED, "upgrade");
    later.args.struct_size = 0;
    REFUSED(run_layer_norm(&later.args), INVALID_ARGUMENT, "struct_size");
}

static void matmul_takes_each_bias_and_layout(void) {
    ascend_aot_matmul_args args = {.struct_size = sizeof args};
    size_t bytes = 1;
    args.x = floats(2, 3, FLOATS(1, 2, 3, 4, 5, 6));
    args.y = floats(3, 2, FLOATS(1, 0, 0, 1, 1, 1));
    args.out = floats(2, 2, NULL);
    OK(ascend_aot_matmul_enqueue(matmul, &args, NULL, 0, stream));
    REQUIRE(holds(args.out, FLOATS(4, 5, 10, 11)));

    args.transpose_y = 1;
    args.y = floats(2, 3, FLOATS(1, 0, 1, 0, 1, 1));
    args.bias = floats(1, 2, FLOATS(10, 20));
    OK(ascend_aot_matmul_workspace_size(context, &args, &bytes));
    REQUIRE(bytes == 0);
    OK(ascend_aot_matmul_enqueue(matmul, &args, NULL, 0, stream));
    REQUIRE(holds(args.out, FLOATS(14, 25, 20, 31)));

    args.bias = floats(2, 2, FLOATS(10, 20, 30, 40));
    OK(ascend_aot_matmul_workspace_size(context, &args, &bytes));
    void *workspace = floats(1, bytes / 4 + 1, NULL).data;
    REFUSED(ascend_aot_matmul_enqueue(matmul, &args, workspace, bytes - 1, stream), WORKSPACE,
            "`workspace`");
    OK(ascend_aot_matmul_enqueue(matmul, &args, workspace, bytes, stream));
    REQUIRE(holds(args.out, FLOATS(14, 25, 40, 51)));
}

static void reorder_pads_with_zeros_and_flags_bad_indices(void) {
    ascend_aot_reorder_args args = {.struct_size = sizeof args};
    int32_t flag = 0;
    args.x = floats(3, 2, FLOATS(1, 2, 3, 4, 5, 6));
    args.out = floats(3, 2, NULL);
    args.flag = upload(ASCEND_AOT_DTYPE_I32, 1, 1, &flag);
    args.indices = upload(ASCEND_AOT_DTYPE_U32, 1, 3, (uint32_t[]){2, UINT32_MAX, 0});
    OK(ascend_aot_reorder_supported(context, &args));
    OK(ascend_aot_reorder_enqueue(reorder, &args, NULL, 0, stream));
    REQUIRE(holds(args.out, FLOATS(5, 6, 0, 0, 1, 2)));
    download(&flag, args.flag, sizeof flag);
    REQUIRE(flag == 0);

    args.indices = upload(ASCEND_AOT_DTYPE_I64, 1, 3, (int64_t[]){1, INT64_C(1) << 32, 1});
    OK(ascend_aot_reorder_enqueue(reorder, &args, NULL, 0, stream));
    REQUIRE(holds(args.out, FLOATS(3, 4, 0, 0, 3, 4)));
    download(&flag, args.flag, sizeof flag);
    REQUIRE(flag == 1);

    args.indices.dtype = ASCEND_AOT_DTYPE_F32;
    REFUSED(ascend_aot_reorder_supported(context, &args), INVALID_ARGUMENT, "`indices`");
}

// Both the query and the call refuse `args`, with a message that has `text`.
#define BOTH_REFUSE(op, args, text)                                                             \
    do {                                                                                        \
        REFUSED(ascend_aot_##op##_supported(context, &args), INVALID_ARGUMENT, text);           \
        REFUSED(ascend_aot_##op##_enqueue(op, &args, NULL, 0, stream), INVALID_ARGUMENT, text); \
    } while (0)

static void a_query_refuses_the_shapes_that_a_call_would(void) {
    const ascend_aot_layer_norm_args good_norm = small_layer_norm();
    ascend_aot_layer_norm_args norm = good_norm;
    norm.weight = floats(2, 4, NULL);
    BOTH_REFUSE(layer_norm, norm, "`weight`");
    norm = good_norm;
    norm.eps = -1;
    BOTH_REFUSE(layer_norm, norm, "`eps`");

    const ascend_aot_matmul_args good_product = {.struct_size = sizeof good_product,
                                                 .x = floats(2, 3, NULL),
                                                 .y = floats(3, 4, NULL),
                                                 .out = floats(2, 4, NULL)};
    ascend_aot_matmul_args product = good_product;
    product.transpose_y = 1;
    BOTH_REFUSE(matmul, product, "`y`");
    product = good_product;
    product.bias = floats(2, 1, NULL);
    BOTH_REFUSE(matmul, product, "`bias`");
    product = good_product;
    product.x.row_stride = 2;
    BOTH_REFUSE(matmul, product, "`row_stride`");

    ascend_aot_reorder_args batched = {.struct_size = sizeof batched, .x = good_product.y};
    batched.indices = upload(ASCEND_AOT_DTYPE_I32, 2, 2, NULL);
    batched.out = good_product.out;
    BOTH_REFUSE(reorder, batched, "`indices`");

    product = good_product;
    product.x.data = product.y.data = product.out.data = NULL;
    OK(ascend_aot_matmul_supported(context, &product));
}

static void a_kernel_loads_by_name_and_its_arguments_are_checked(void) {
    ascend_aot_bundle *bundle;
    ascend_aot_kernel *kernel;
    REFUSED(ascend_aot_bundle_open("no such.bundle", &bundle), BUNDLE, "no such.bundle");
    REFUSED(ascend_aot_bundle_from_memory("junk", 4, &bundle), BUNDLE, "bundle");
    OK(ascend_aot_bundle_open(bundle_path, &bundle));
    REFUSED(ascend_aot_kernel_prepare(context, bundle, "reorder_baseline", NULL, &kernel), BUNDLE,
            "several");
    OK(ascend_aot_kernel_prepare(context, bundle, "reorder_baseline", "T=fp32,D=128", &kernel));
    ascend_aot_bundle_destroy(bundle);

    float rows[256], swapped[256];
    for (int i = 0; i < 256; ++i) rows[i] = swapped[i ^ 128] = (float)i;
    const ascend_aot_tensor out = floats(2, 128, NULL);
    const int32_t count = 2, indices[] = {1, 0};
    ascend_aot_arg args[] = {
        {ASCEND_AOT_ARG_POINTER, ASCEND_AOT_DTYPE_F32, floats(2, 128, rows).data},
        {ASCEND_AOT_ARG_POINTER, ASCEND_AOT_DTYPE_I32,
         upload(ASCEND_AOT_DTYPE_I32, 1, 2, indices).data},
        {ASCEND_AOT_ARG_POINTER, ASCEND_AOT_DTYPE_F32, out.data},
        {ASCEND_AOT_ARG_SCALAR, ASCEND_AOT_DTYPE_I32, &count},
    };
    const ascend_aot_grid one = {1, 1, 1}, huge = {8192, 8, 1};
    size_t bytes = 1;
    OK(ascend_aot_kernel_workspace_size(kernel, one, &bytes));
    REQUIRE(bytes == 0);
    OK(ascend_aot_kernel_enqueue(kernel, one, args, 4, NULL, 0, stream));
    REQUIRE(holds(out, swapped));

    REFUSED(ascend_aot_kernel_enqueue(kernel, huge, args, 4, NULL, 0, stream), INVALID_ARGUMENT,
            "65535");
    REFUSED(ascend_aot_kernel_enqueue(kernel, one, args, 3, NULL, 0, stream), INVALID_ARGUMENT,
            "4 arguments");
    args[3].dtype = ASCEND_AOT_DTYPE_F32;
    REFUSED(ascend_aot_kernel_enqueue(kernel, one, args, 4, NULL, 0, stream), INVALID_ARGUMENT,
            "`S`");
    args[3].value = NULL;
    REFUSED(ascend_aot_kernel_enqueue(kernel, one, args, 4, NULL, 0, stream), INVALID_ARGUMENT,
            "`args[3]`");
    OK(ascend_aot_kernel_destroy(kernel));
}

#ifndef FIRST_RELEASE
static void one_handle_holds_ops_and_kernels(void) {
    ascend_aot_op *model, *part;
    ascend_aot_bundle *bundle;
    const ascend_aot_kernel *gather;
    OK(ascend_aot_op_create(context, &model));
    OK(ascend_aot_matmul_prepare(context, ASCEND_AOT_DTYPE_F32, &part));
    OK(ascend_aot_bundle_open(bundle_path, &bundle));
    OK(ascend_aot_op_add_kernel(part, bundle, "reorder_baseline", "T=fp32,D=128", &gather));
    ascend_aot_bundle_destroy(bundle);
    OK(ascend_aot_op_merge(model, part));
    REFUSED(ascend_aot_op_merge(model, model), INVALID_ARGUMENT, "`other`");
    REFUSED(ascend_aot_op_merge(model, NULL), INVALID_ARGUMENT, "`other`");

    const ascend_aot_layer_norm_args norm = small_layer_norm();
    REQUIRE(ascend_aot_layer_norm_enqueue(model, &norm, NULL, 0, stream) != ASCEND_AOT_OK);
    OK(ascend_aot_layer_norm_prepare(context, ASCEND_AOT_DTYPE_F32, &part));
    OK(ascend_aot_op_merge(model, part));
    OK(ascend_aot_layer_norm_enqueue(model, &norm, NULL, 0, stream));

    ascend_aot_matmul_args product = {.struct_size = sizeof product};
    product.x = floats(1, 2, FLOATS(1, 2));
    product.y = floats(2, 2, FLOATS(1, 2, 3, 4));
    product.out = floats(1, 2, NULL);
    OK(ascend_aot_matmul_enqueue(model, &product, NULL, 0, stream));
    REQUIRE(holds(product.out, FLOATS(7, 10)));

    float row[128];
    for (int i = 0; i < 128; ++i) row[i] = (float)i;
    const ascend_aot_tensor out = floats(1, 128, NULL);
    const int32_t count = 1, index = 0;
    const ascend_aot_arg args[] = {
        {ASCEND_AOT_ARG_POINTER, ASCEND_AOT_DTYPE_F32, floats(1, 128, row).data},
        {ASCEND_AOT_ARG_POINTER, ASCEND_AOT_DTYPE_I32,
         upload(ASCEND_AOT_DTYPE_I32, 1, 1, &index).data},
        {ASCEND_AOT_ARG_POINTER, ASCEND_AOT_DTYPE_F32, out.data},
        {ASCEND_AOT_ARG_SCALAR, ASCEND_AOT_DTYPE_I32, &count},
    };
    OK(ascend_aot_kernel_enqueue(gather, ASCEND_AOT_GRID(1), args, 4, NULL, 0, stream));
    REQUIRE(holds(out, row));
    OK(ascend_aot_op_destroy(model));
}

static void a_grid_has_ones_for_the_sides_left_out(void) {
    const ascend_aot_grid line = ASCEND_AOT_GRID(3), plane = ASCEND_AOT_GRID(3, 4);
    REQUIRE(line.x == 3 && line.y == 1 && line.z == 1);
    REQUIRE(plane.y == 4 && plane.z == 1 && ASCEND_AOT_GRID(3, 4, 5).z == 5);
}
#endif

static void *use_without_a_context(void *args) {
    ascend_aot_context *adopted;
    REQUIRE(*ascend_aot_last_error() == 0);
    REFUSED(ascend_aot_context_create(&adopted), CONTEXT, "aclrtSetDevice");
    REFUSED(run_layer_norm(args), CONTEXT, "aclrtLaunchKernelWithHostArgs");
    REQUIRE(ascend_aot_last_acl_error() == 107002);
    REFUSED(ascend_aot_op_destroy(layer_norm), CONTEXT, "context");
    return NULL;
}

static void a_thread_without_a_context_is_told_so_and_damages_nothing(void) {
    ascend_aot_layer_norm_args args = small_layer_norm();
    pthread_t thread;
    REFUSED(run_layer_norm(NULL), INVALID_ARGUMENT, "`args`");
    OK(pthread_create(&thread, NULL, use_without_a_context, &args));
    OK(pthread_join(thread, NULL));
    REQUIRE(strstr(ascend_aot_last_error(), "`args`"));
    OK(run_layer_norm(&args));
    REQUIRE(holds(args.out, FLOATS(-1.341635f, -0.447212f, 0.447212f, 1.341635f)));
}

int main(int argc, char **argv) {
    void (*const tests[])(void) = {
        layer_norm_takes_strides_and_every_option,
        layer_norm_runs_in_place,
        zero_rows_need_no_memory,
        bad_tensors_are_named_and_nothing_runs,
        null_pointers_are_refused,
        a_struct_from_a_later_header_works_while_its_new_fields_are_zero,
        matmul_takes_each_bias_and_layout,
        reorder_pads_with_zeros_and_flags_bad_indices,
        a_query_refuses_the_shapes_that_a_call_would,
        a_kernel_loads_by_name_and_its_arguments_are_checked,
        a_thread_without_a_context_is_told_so_and_damages_nothing,
#ifndef FIRST_RELEASE
        one_handle_holds_ops_and_kernels,
        a_grid_has_ones_for_the_sides_left_out,
#endif
    };
    const size_t count = sizeof tests / sizeof *tests;
    REQUIRE(argc == 2);
    bundle_path = argv[1];

    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclrtCreateStream(&stream));
    OK(ascend_aot_context_create(&context));
    OK(ascend_aot_layer_norm_prepare(context, ASCEND_AOT_DTYPE_F32, &layer_norm));
    OK(ascend_aot_matmul_prepare(context, ASCEND_AOT_DTYPE_F32, &matmul));
    OK(ascend_aot_reorder_prepare(context, ASCEND_AOT_DTYPE_F32, &reorder));

    for (size_t i = 0; i < count; ++i) tests[i]();

    OK(aclrtSynchronizeStream(stream));
    ascend_aot_context_destroy(context);
    OK(ascend_aot_op_destroy(layer_norm));
    OK(ascend_aot_op_destroy(matmul));
    OK(ascend_aot_op_destroy(reorder));
    // Each of these fails if the library has freed, reset or finalised what is the engine's.
    while (allocation_count) OK(aclrtFree(allocations[--allocation_count]));
    OK(aclrtDestroyStream(stream));
    OK(aclrtResetDevice(0));
    OK(aclFinalize());
    printf("ascend-aot %s\nc-api: %zu passed, 0 failed\n", ascend_aot_version(), count);
    return 0;
}

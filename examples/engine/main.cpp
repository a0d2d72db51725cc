// Plays an inference engine. It owns ACL, its stream and its memory, captures a mixture-of-experts
// block into a graph once, and replays it with new tokens each step, which the device routes.

#include <cstdio>
#include <memory>

#include "model.hpp"
#include "runtime.hpp"

namespace {

// Each output sums 96 products of about 1 in f32, which leaves an error near 1e-6.
constexpr double TOLERANCE = 1e-4;
constexpr int STEPS = 3;

// An op's arguments, all zero but for their size.
template <typename Args>
Args blank() {
    Args args{};
    args.struct_size = sizeof args;
    return args;
}

// Everything that the graph refers to, so it must outlive the graph.
class MoeBlock {
public:
    MoeBlock(const ascend_aot_context *context, const Weights &weights)
        : scale_(1, weights.scale),
          shift_(1, weights.shift),
          router_(EXPERTS, weights.router),
          experts_(EXPERTS * HIDDEN, weights.experts) {
        describe();
        ascend_aot_op *op = nullptr;
        check(ascend_aot_op_create(context, &op));
        op_.reset(op);
        for (const auto prepare : {ascend_aot_layer_norm_prepare, ascend_aot_matmul_prepare}) {
            ascend_aot_op *part = nullptr;
            check(prepare(context, ASCEND_AOT_DTYPE_F32, &part));
            check(ascend_aot_op_merge(op, part));
        }
        // Launches on one stream share a workspace, so it is as large as the largest needs.
        size_t bytes[4];
        check(ascend_aot_moe_route_prepare(op, &route_, &bytes[0]));
        check(ascend_aot_moe_dispatch_prepare(op, &dispatch_, &bytes[1]));
        check(ascend_aot_grouped_matmul_prepare(op, &product_, &bytes[2]));
        check(ascend_aot_moe_combine_prepare(op, &combine_, &bytes[3]));
        workspace_bytes_ = *std::max_element(bytes, bytes + 4);
        workspace_ = std::make_unique<Matrix<float>>(1, workspace_bytes_ / sizeof(float) + 1);
    }

    void enqueue(aclrtStream stream) const {
        const auto run = [&](auto enqueue, const auto &args) {
            check(enqueue(op_.get(), &args, workspace_->all().data, workspace_bytes_, stream));
        };
        run(ascend_aot_layer_norm_enqueue, norm_);
        run(ascend_aot_matmul_enqueue, score_);
        run(ascend_aot_moe_route_enqueue, route_);
        run(ascend_aot_moe_dispatch_enqueue, dispatch_);
        run(ascend_aot_grouped_matmul_enqueue, product_);
        run(ascend_aot_moe_combine_enqueue, combine_);
    }

    Matrix<float> tokens{TOKENS, HIDDEN}, out{TOKENS, HIDDEN};
    Matrix<int32_t> bad_index{1, std::vector<int32_t>{0}};

private:
    void describe() {
        norm_.eps = EPS;
        norm_.x = combine_.residual = tokens.all();
        norm_.weight = scale_.all();
        norm_.bias = shift_.all();
        norm_.out = score_.x = product_.x = normalised_.all();

        score_.transpose_y = 1;
        score_.y = router_.all();
        score_.out = route_.logits = logits_.all();
        route_.weights = combine_.weights = shares_.all();
        route_.experts = dispatch_.experts = picks_.all();

        dispatch_.num_experts = EXPERTS;
        dispatch_.offsets = product_.offsets = offsets_.all();
        dispatch_.sources = product_.sources = sources_.all();
        dispatch_.positions = combine_.positions = positions_.all();
        dispatch_.flag = combine_.flag = bad_index.all();

        product_.weights = experts_.all();
        product_.out = combine_.x = rows_.all();
        combine_.out = out.all();
    }

    Matrix<float> scale_, shift_, router_, experts_;
    Matrix<float> normalised_{TOKENS, HIDDEN}, logits_{TOKENS, EXPERTS}, shares_{TOKENS, TOP_K};
    Matrix<float> rows_{TOKENS * TOP_K, HIDDEN};
    Matrix<int32_t> picks_{TOKENS, TOP_K}, positions_{TOKENS, TOP_K};
    Matrix<int32_t> offsets_{1, EXPERTS + 1}, sources_{1, TOKENS * TOP_K};
    std::unique_ptr<Matrix<float>> workspace_;
    size_t workspace_bytes_ = 0;

    ascend_aot_layer_norm_args norm_ = blank<ascend_aot_layer_norm_args>();
    ascend_aot_matmul_args score_ = blank<ascend_aot_matmul_args>();
    ascend_aot_moe_route_args route_ = blank<ascend_aot_moe_route_args>();
    ascend_aot_moe_dispatch_args dispatch_ = blank<ascend_aot_moe_dispatch_args>();
    ascend_aot_grouped_matmul_args product_ = blank<ascend_aot_grouped_matmul_args>();
    ascend_aot_moe_combine_args combine_ = blank<ascend_aot_moe_combine_args>();
    std::unique_ptr<ascend_aot_op, decltype(&ascend_aot_op_destroy)> op_{nullptr,
                                                                         ascend_aot_op_destroy};
};

bool serve(aclrtStream stream) {
    std::mt19937 rng(7);
    const Weights weights(rng);

    ascend_aot_context *adopted = nullptr;
    check(ascend_aot_context_create(&adopted));
    const std::shared_ptr<ascend_aot_context> context(adopted, ascend_aot_context_destroy);
    MoeBlock block(context.get(), weights);

    aclmdlRI graph = nullptr;
    check_acl(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    block.enqueue(stream);
    check_acl(aclmdlRICaptureEnd(stream, &graph));

    bool right = true;
    for (int step = 0; step < STEPS; ++step) {
        const std::vector<float> tokens = random_values(rng, TOKENS * HIDDEN);
        block.tokens.upload(tokens);

        check_acl(aclmdlRIExecuteAsync(graph, stream));
        check_acl(aclrtSynchronizeStream(stream));

        const double error = largest_error(block.out.download(), reference(weights, tokens));
        const bool passed = error <= TOLERANCE && block.bad_index.download()[0] == 0;
        std::printf("replay %d: largest error %.1e, %s\n", step, error, passed ? "ok" : "WRONG");
        right = right && passed;
    }
    check_acl(aclmdlRIDestroy(graph));
    return right;
}

}  // namespace

int main() try {
    aclrtStream stream = nullptr;
    check_acl(aclInit(nullptr));
    check_acl(aclrtSetDevice(0));
    check_acl(aclrtCreateStream(&stream));

    const bool right = serve(stream);

    check_acl(aclrtDestroyStream(stream));
    check_acl(aclrtResetDevice(0));
    check_acl(aclFinalize());
    return right ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}

// Plays an inference engine. It owns ACL, its stream and its memory, captures a mixture-of-experts
// block into a graph once, and replays it with new tokens and a new routing each step.

#include <cstdio>
#include <memory>

#include "model.hpp"
#include "runtime.hpp"

namespace {

// Each output sums 96 products of about 1 in f32, which leaves an error near 1e-6.
constexpr double TOLERANCE = 1e-4;
constexpr int STEPS = 3;

using Op = std::unique_ptr<ascend_aot_op, decltype(&ascend_aot_op_destroy)>;

Op prepare(decltype(ascend_aot_matmul_prepare) *load, const ascend_aot_context *context) {
    ascend_aot_op *op = nullptr;
    check(load(context, ASCEND_AOT_DTYPE_F32, &op));
    return {op, ascend_aot_op_destroy};
}

// Everything that the graph refers to, so it must outlive the graph.
class MoeBlock {
public:
    MoeBlock(const ascend_aot_context *context, const Weights &weights)
        : scale_(1, weights.scale),
          shift_(1, weights.shift),
          experts_(EXPERTS * HIDDEN, weights.experts),
          biases_(EXPERTS, weights.biases),
          layer_norm_(prepare(ascend_aot_layer_norm_prepare, context)),
          matmul_(prepare(ascend_aot_matmul_prepare, context)),
          reorder_(prepare(ascend_aot_reorder_prepare, context)) {
        // Only a matmul with a full bias matrix needs workspace, but asking costs nothing.
        const ascend_aot_matmul_args args = expert_args(0);
        size_t bytes = 0;
        check(ascend_aot_matmul_workspace_size(context, &args, &bytes));
        if (bytes != 0) throw std::runtime_error("this example allocates no workspace");
    }

    void enqueue(aclrtStream stream) const {
        ascend_aot_layer_norm_args norm{};
        norm.struct_size = sizeof norm;
        norm.eps = EPS;
        norm.x = norm.out = tokens.all();
        norm.weight = scale_.all();
        norm.bias = shift_.all();
        check(ascend_aot_layer_norm_enqueue(layer_norm_.get(), &norm, nullptr, 0, stream));

        reorder(tokens, token_of_slot, routed_, stream);
        for (size_t expert = 0; expert < EXPERTS; ++expert) {
            const ascend_aot_matmul_args args = expert_args(expert);
            check(ascend_aot_matmul_enqueue(matmul_.get(), &args, nullptr, 0, stream));
        }
        reorder(computed_, slot_of_token, out, stream);
    }

    Matrix<float> tokens{TOKENS, HIDDEN}, out{TOKENS, HIDDEN};
    Matrix<int32_t> token_of_slot{1, EXPERTS * CAPACITY}, slot_of_token{1, TOKENS};
    Matrix<int32_t> bad_index{1, std::vector<int32_t>{0}};

private:
    ascend_aot_matmul_args expert_args(size_t expert) const {
        ascend_aot_matmul_args args{};
        args.struct_size = sizeof args;
        args.transpose_y = 1;
        args.x = routed_.rows(expert * CAPACITY, CAPACITY);
        args.y = experts_.rows(expert * HIDDEN, HIDDEN);
        args.bias = biases_.rows(expert, 1);
        args.out = computed_.rows(expert * CAPACITY, CAPACITY);
        return args;
    }

    void reorder(const Matrix<float> &from, const Matrix<int32_t> &indices, const Matrix<float> &to,
                 aclrtStream stream) const {
        const ascend_aot_reorder_args args{sizeof args, from.all(), indices.all(), to.all(),
                                           bad_index.all()};
        check(ascend_aot_reorder_enqueue(reorder_.get(), &args, nullptr, 0, stream));
    }

    Matrix<float> scale_, shift_, experts_, biases_;
    Matrix<float> routed_{EXPERTS * CAPACITY, HIDDEN}, computed_{EXPERTS * CAPACITY, HIDDEN};
    Op layer_norm_, matmul_, reorder_;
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
        const Routing routing(rng);
        block.tokens.upload(tokens);
        block.token_of_slot.upload(routing.token_of_slot);
        block.slot_of_token.upload(routing.slot_of_token);

        check_acl(aclmdlRIExecuteAsync(graph, stream));
        check_acl(aclrtSynchronizeStream(stream));

        const double error = largest_error(block.out.download(), reference(weights, routing, tokens));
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

// A small mixture-of-experts block on the host: its weights, a router, and the result in double.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

constexpr size_t TOKENS = 24, HIDDEN = 96, EXPERTS = 4;
// A graph's shapes are fixed, so each expert has this many slots, and -1 marks an empty one.
constexpr size_t CAPACITY = 8;
constexpr float EPS = 1e-5f;

inline std::vector<float> random_values(std::mt19937 &rng, size_t count) {
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::vector<float> values(count);
    for (float &value : values) value = uniform(rng);
    return values;
}

struct Weights {
    explicit Weights(std::mt19937 &rng)
        : scale(random_values(rng, HIDDEN)),
          shift(random_values(rng, HIDDEN)),
          experts(random_values(rng, EXPERTS * HIDDEN * HIDDEN)),
          biases(random_values(rng, EXPERTS * HIDDEN)) {}

    std::vector<float> scale, shift;
    std::vector<float> experts;  // [expert][output][input]
    std::vector<float> biases;   // [expert][output]
};

struct Routing {
    // Sends each token to a random expert, and drops it if that expert is full.
    explicit Routing(std::mt19937 &rng) {
        std::vector<size_t> used(EXPERTS);
        for (size_t token = 0; token < TOKENS; ++token) {
            const size_t expert = rng() % EXPERTS;
            if (used[expert] == CAPACITY) continue;
            const size_t slot = expert * CAPACITY + used[expert]++;
            token_of_slot[slot] = static_cast<int32_t>(token);
            slot_of_token[token] = static_cast<int32_t>(slot);
        }
    }

    std::vector<int32_t> token_of_slot = std::vector<int32_t>(EXPERTS * CAPACITY, -1);
    std::vector<int32_t> slot_of_token = std::vector<int32_t>(TOKENS, -1);
};

inline std::vector<double> normalised(const Weights &weights, const float *row) {
    double mean = 0, variance = 0;
    for (size_t i = 0; i < HIDDEN; ++i) mean += double{row[i]} / HIDDEN;
    for (size_t i = 0; i < HIDDEN; ++i) variance += (row[i] - mean) * (row[i] - mean) / HIDDEN;
    std::vector<double> out(HIDDEN);
    for (size_t i = 0; i < HIDDEN; ++i) {
        out[i] = (row[i] - mean) / std::sqrt(variance + EPS) * weights.scale[i] + weights.shift[i];
    }
    return out;
}

// A dropped token's row is zero.
inline std::vector<double> reference(const Weights &weights, const Routing &routing,
                                     const std::vector<float> &tokens) {
    std::vector<double> out(TOKENS * HIDDEN);
    for (size_t token = 0; token < TOKENS; ++token) {
        if (routing.slot_of_token[token] < 0) continue;
        const size_t expert = static_cast<size_t>(routing.slot_of_token[token]) / CAPACITY;
        const std::vector<double> x = normalised(weights, &tokens[token * HIDDEN]);
        for (size_t column = 0; column < HIDDEN; ++column) {
            const size_t row = expert * HIDDEN + column;
            double sum = weights.biases[row];
            for (size_t i = 0; i < HIDDEN; ++i) sum += x[i] * weights.experts[row * HIDDEN + i];
            out[token * HIDDEN + column] = sum;
        }
    }
    return out;
}

// The largest difference, or infinity if a value is NaN.
inline double largest_error(const std::vector<float> &got, const std::vector<double> &expected) {
    double worst = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
        worst = std::isnan(got[i]) ? HUGE_VAL : std::max(worst, std::abs(got[i] - expected[i]));
    }
    return worst;
}

// A small mixture-of-experts block on the host: its weights, and the result in double.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

constexpr size_t TOKENS = 24, HIDDEN = 96, EXPERTS = 4, TOP_K = 2;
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
          router(random_values(rng, EXPERTS * HIDDEN)),
          experts(random_values(rng, EXPERTS * HIDDEN * HIDDEN)) {}

    std::vector<float> scale, shift;
    std::vector<float> router;   // [expert][input]
    std::vector<float> experts;  // [expert][output][input]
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

inline double dot(const std::vector<double> &x, const float *row) {
    return std::inner_product(x.begin(), x.end(), row, 0.0);
}

// Each token plus its best experts' results, weighted by a softmax over their logits.
inline std::vector<double> reference(const Weights &weights, const std::vector<float> &tokens) {
    std::vector<double> out(tokens.begin(), tokens.end());
    for (size_t token = 0; token < TOKENS; ++token) {
        const std::vector<double> x = normalised(weights, &tokens[token * HIDDEN]);
        std::vector<std::pair<double, size_t>> scores;
        for (size_t expert = 0; expert < EXPERTS; ++expert) {
            scores.emplace_back(std::exp(dot(x, &weights.router[expert * HIDDEN])), expert);
        }
        std::sort(scores.rbegin(), scores.rend());
        scores.resize(TOP_K);
        double total = 0;
        for (const auto &pick : scores) total += pick.first;
        for (const auto &[score, expert] : scores) {
            for (size_t column = 0; column < HIDDEN; ++column) {
                const float *row = &weights.experts[(expert * HIDDEN + column) * HIDDEN];
                out[token * HIDDEN + column] += score / total * dot(x, row);
            }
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

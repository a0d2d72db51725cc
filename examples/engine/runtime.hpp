// The part that any engine has already: error handling and owned device memory.
#pragma once

#include <ascend_aot_llm.h>

#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "acl_calls.h"

inline void check_acl(int code) {
    if (code == 0) return;
    const char *text = aclGetRecentErrMsg();
    throw std::runtime_error("ACL error " + std::to_string(code) + ": " + (text ? text : ""));
}

inline void check(ascend_aot_status status) {
    if (status != ASCEND_AOT_OK) throw std::runtime_error(ascend_aot_last_error());
}

// A dense matrix of float or int32_t in device memory. Its copies wait for no stream.
template <typename T>
class Matrix {
public:
    Matrix(size_t rows, size_t columns) : rows_(rows), columns_(columns) {
        check_acl(aclrtMalloc(&data_, bytes(), ACL_MEM_MALLOC_HUGE_FIRST));
    }
    Matrix(size_t rows, const std::vector<T> &values) : Matrix(rows, values.size() / rows) {
        upload(values);
    }
    Matrix(const Matrix &) = delete;
    Matrix &operator=(const Matrix &) = delete;
    ~Matrix() { aclrtFree(data_); }

    void upload(const std::vector<T> &values) {
        const size_t size = values.size() * sizeof(T);
        check_acl(aclrtMemcpy(data_, bytes(), values.data(), size, ACL_MEMCPY_HOST_TO_DEVICE));
    }

    std::vector<T> download() const {
        std::vector<T> values(rows_ * columns_);
        check_acl(aclrtMemcpy(values.data(), bytes(), data_, bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
        return values;
    }

    ascend_aot_tensor all() const {
        const ascend_aot_dtype dtype =
            std::is_same_v<T, float> ? ASCEND_AOT_DTYPE_F32 : ASCEND_AOT_DTYPE_I32;
        return {data_, dtype, rows_, columns_, columns_};
    }

private:
    size_t bytes() const { return rows_ * columns_ * sizeof(T); }

    void *data_ = nullptr;
    size_t rows_, columns_;
};

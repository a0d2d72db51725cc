// ACL's declarations: CANN's own, or on a machine without CANN, just those that this example calls.
#pragma once

#ifndef WITHOUT_CANN
#include <acl/acl_rt.h>
#else
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *aclrtStream, *aclmdlRI;
enum { ACL_MEM_MALLOC_HUGE_FIRST = 0 };
enum { ACL_MEMCPY_HOST_TO_DEVICE = 1, ACL_MEMCPY_DEVICE_TO_HOST = 2 };
enum { ACL_MODEL_RI_CAPTURE_MODE_GLOBAL = 0 };

int aclInit(const char *);
int aclFinalize(void);
const char *aclGetRecentErrMsg(void);
int aclrtSetDevice(int32_t);
int aclrtResetDevice(int32_t);
int aclrtCreateStream(aclrtStream *);
int aclrtSynchronizeStream(aclrtStream);
int aclrtDestroyStream(aclrtStream);
int aclrtMalloc(void **, size_t, int);
int aclrtFree(void *);
int aclrtMemcpy(void *, size_t, const void *, size_t, int);
int aclmdlRICaptureBegin(aclrtStream, int);
int aclmdlRICaptureEnd(aclrtStream, aclmdlRI *);
int aclmdlRIExecuteAsync(aclmdlRI, aclrtStream);
int aclmdlRIDestroy(aclmdlRI);

#ifdef __cplusplus
}
#endif
#endif

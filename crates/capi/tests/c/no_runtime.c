// A program that links no ACL library starts, and is told what is missing.

#include <ascend_aot.h>
#include <stdio.h>

int main(void) {
    ascend_aot_context *context;
    const ascend_aot_status status = ascend_aot_context_create(&context);
    printf("without ACL: %s\n", ascend_aot_last_error());
    return !(status == ASCEND_AOT_ERROR_NO_RUNTIME && context == NULL);
}

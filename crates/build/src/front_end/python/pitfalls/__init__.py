"""What Huawei's compiler is known to get wrong: mended in Triton's IR, or else warned of."""

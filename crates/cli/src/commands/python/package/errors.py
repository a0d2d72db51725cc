"""What a program can meet here and not on a card."""


class KernelFaultError(RuntimeError):
    """The emulator or its checker stopped a kernel."""


class MiscompileError(RuntimeError):
    """A launch gave other results than Triton's interpreter."""


class CannOperatorError(NotImplementedError):
    """The program needs a part of CANN or of torch_npu that is not emulated."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"`{name}` needs CANN and a card: `ascend-aot python` runs Triton kernels and "
            "PyTorch's CPU operators, and no CANN operator; use PyTorch's own in its place"
        )


class StubError(NotImplementedError):
    """The program needs something that `--stub` has replaced."""

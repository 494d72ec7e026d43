"""XLA's flags, which it reads once, when Keras starts. A user's own XLA_FLAGS are left as they are."""

import os
import shutil


def set_flags(*, is_pretrained: bool) -> None:
    flags = []
    if shutil.which("nvidia-smi"):  # Trying out kernels for each product takes most of a minute.
        flags += ["--xla_gpu_autotune_level=0", "--xla_gpu_enable_triton_gemm=false"]
    elif is_pretrained:  # Its time goes into a library's products, so this costs nothing and compiles sooner.
        flags += ["--xla_backend_optimization_level=1", "--xla_llvm_disable_expensive_passes=true"]
    os.environ.setdefault("XLA_FLAGS", " ".join(flags))

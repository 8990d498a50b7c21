"""What ordinary.py and the inputs need of PyTorch."""

import warnings

import torch

warnings.filterwarnings("ignore", "TensorFloat32|Sparse")
torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True
# It uses tensor cores even for f32.
torch.backends.cuda.enable_mem_efficient_sdp(False)

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"

release_memory = torch.cuda.empty_cache


def name():
    return torch.cuda.get_device_name() if HAS_GPU else "cpu"


def put(array):
    return torch.as_tensor(array, device=DEVICE)


def wait(_output):
    if HAS_GPU:
        torch.cuda.synchronize()


def _bits(seed, length):
    """The 24 bits behind `noise` in data.rs. PyTorch cannot shift or multiply `uint32`."""
    bits = (torch.arange(length, device=DEVICE) + seed * 0x9E3779B9) & 0xFFFFFFFF
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B & 0xFFFFFFFF
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35 & 0xFFFFFFFF
    return ((bits ^ (bits >> 16)) >> 8).int()


def uniform(seed, low, high, length):
    return _bits(seed, length) * 2.0**-23 * ((high - low) / 2) + low


def integers(seed, bound, length):
    return _bits(seed, length) % bound


def checksum(output):
    values = output.flatten().double()
    return float(values.norm() + (values * uniform(0, -1.0, 1.0, len(values))).sum() / 2)


def adjacency(offsets, sources, _targets):
    """A graph as the sparse matrix that cuSPARSE takes."""
    ones = torch.ones(len(sources), device=DEVICE)
    return torch.sparse_csr_tensor(offsets, sources, ones, (len(offsets) - 1,) * 2)


def count(keys, bound):
    return torch.bincount(keys, minlength=bound).int()

"""What ordinary.py and the inputs need of JAX."""

from functools import partial

import jax
import jax.numpy as jnp

jax.config.update("jax_default_matmul_precision", "highest")

put = jnp.asarray
wait = jax.block_until_ready


def name():
    return jax.devices()[0].device_kind


def release_memory():
    """XLA's allocator gives none back."""


def _bits(seed, length):
    """The 24 bits behind `noise` in data.rs."""
    bits = jnp.arange(length, dtype=jnp.uint32) + jnp.uint32(seed) * jnp.uint32(0x9E3779B9)
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return ((bits ^ (bits >> 16)) >> 8).astype(jnp.int32)


@partial(jax.jit, static_argnums=3)
def uniform(seed, low, high, length):
    return _bits(seed, length) * 2.0**-23 * ((high - low) / 2) + low


@partial(jax.jit, static_argnums=2)
def integers(seed, bound, length):
    return _bits(seed, length) % bound


@jax.jit
def _checksum(output):
    values = output.ravel().astype(jnp.float32)
    return jnp.sqrt((values * values).sum()) + (values * uniform(0, -1.0, 1.0, values.size)).sum() / 2


def checksum(output):
    return float(_checksum(output))


def adjacency(offsets, sources, targets):
    """A graph in the form that suits segment sums."""
    return offsets, sources, targets


def count(keys, bound):
    return jnp.bincount(keys, length=bound)

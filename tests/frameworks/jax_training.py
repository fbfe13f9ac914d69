import jax
import jax.numpy as jnp

assert jax.default_backend() == "gpu"
gradient = jax.jit(jax.grad(lambda w, x: jnp.tanh(x @ w).sum()))
print(f"{gradient(jnp.eye(64) * 0.1, jnp.ones((32, 64))).sum():.0f}")

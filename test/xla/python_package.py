"""Run by python.test.ts, in a folder that keeps what is saved."""

import unittest

import hlo_opt
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)


def step(params, x, key, rate=0.2):
    def loss_of(params):
        hidden = jnp.tanh(x @ params["w"]) * jax.random.bernoulli(key, 0.9, (64, 32))
        return jnp.mean((hidden @ params["out"] - 2 * x[:, :2]).astype(jnp.float32) ** 2)

    loss, gradient = jax.value_and_grad(loss_of)(params)
    params = jax.tree.map(lambda p, g: p - (rate * g).astype(p.dtype), params, gradient)
    return {"params": params, "loss": loss, "key": jax.random.split(key)[0]}


def start():
    random = np.random.default_rng(0)
    w, out, x = (jnp.asarray(0.3 * random.normal(size=shape), jnp.bfloat16) for shape in [(8, 32), (32, 2), (64, 8)])
    return {"w": w, "out": out}, x, jax.random.key(0)


class Package(unittest.TestCase):
    def test_save_returns_the_result(self):
        result = hlo_opt.save(step, *start(), rate=np.float64(0.1), path="step.npz")
        self.assertAlmostEqual(result["loss"], step(*start())["loss"], delta=0.01)
        self.assertIn("arguments/params['w']", np.load("step.npz"))

    def test_save_takes_static_and_unused_arguments(self):
        head = jax.jit(lambda unused, x, n: x[:n], static_argnums=2)
        result = hlo_opt.save(head, jnp.ones(3), jnp.arange(4).astype(jnp.float8_e4m3fn), 2, path="static.npz")
        self.assertEqual(result.tolist(), [0, 1])

    def test_a_transformed_step_trains(self):
        params, x, key = start()
        transformed = hlo_opt.transform(step, "element_type_converter,optimize")
        self.assertNotRegex(transformed.lower(params, x, key).as_text(), r"dot_general.*bf16")
        losses = []
        for _ in range(100):
            result = transformed(params, x, key, rate=0.2)
            params, key = result["params"], result["key"]
            losses.append(result["loss"])
        self.assertEqual(params["w"].dtype, jnp.bfloat16)
        self.assertLess(losses[-1], losses[0] / 10)

    def test_transform_keeps_shardings(self):
        sharding = jax.NamedSharding(jax.make_mesh((2,), ("data",)), jax.P("data"))
        doubled = hlo_opt.transform(lambda x: 2 * x, "optimize")(jax.device_put(jnp.arange(4.0), sharding))
        self.assertEqual((doubled.tolist(), doubled.sharding), ([0, 2, 4, 6], sharding))

    def test_transform_reports_what_hlo_opt_refuses(self):
        with self.assertRaisesRegex(hlo_opt.HloOptError, 'Did you mean "optimize"'):
            hlo_opt.transform(jnp.sin, "optimise")(1.0)


unittest.main()

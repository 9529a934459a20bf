"""Whether a coefficient set is safe to couple, and making it so. docs/check.md gives the method.

A column's `levels` and `mean_state` give its radiative `kernels`, and those with its slopes give the `loop`.
`verdict` is `mloz check`. `feedback` is what `train`, `transfer` and `import` call, and it does the `weakening`.
"""

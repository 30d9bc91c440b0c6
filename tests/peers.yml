# What `make bench` and `make fixtures` compare descentd with.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - jax=0.10
  - optax
  - scikit-learn
  - catboost=1.2.10
  - lightgbm
  - optuna
  - pandas
  - polars
  - onnx
  - onnxruntime
  - safetensors
  - zstandard

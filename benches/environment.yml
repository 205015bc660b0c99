# The native peers, and what builds one-layer models for the browser's.
channels: [conda-forge]
dependencies:
  - python=3.11
  - onednn=3.13.4=omp*
  - pip
  - pip:
      - ai-edge-litert==2.5.1
      - ncnn==1.0.20261020
      - numpy==2.4.6
      - onnx==1.24.0
      - onnxruntime==1.32.0

# A short run of a small network, for comparing the paper's variants. The fields are described in docs/training.md.
model:
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  sizes: {rgb: 128, depth: 128, thermal: 128}
  widths: [8, 16, 32, 64, 96]
  decoder_widths: [8, 16, 32, 64]
sets:
  DUTS: {weight: 8, simulated_weight: 3}
  MM5: {weight: 1}
  MSRS: {weight: 1.5}
batch: {rgb: 3, depth: 2, thermal: 2, "rgb,depth": 2, "rgb,thermal": 2, "depth,thermal": 1, "rgb,depth,thermal": 1}
steps: 500
learning_rate: 0.002
backbone_learning_rate: 0.00015
weight_decay: 0.05
modality_loss: 0.1
unlike_pairs: 0.2
half_precision_file: true

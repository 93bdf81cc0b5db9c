# MSN on MobileNetV4. The fields are described in docs/training.md.
model:
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  sizes: {rgb: 224, depth: 160, thermal: 224}
  widths: [8, 16, 32, 64, 96]
  decoder_widths: [8, 16, 32, 64]
  fusion: pixel
  largest_grid: 56
  context_blocks: 4
sets:
  DUTS: {weight: 55, simulated_weight: 4}
  MM5: {weight: 1.5}
  MSRS: {weight: 3, simulated_weight: 0.1}
  # Real sensor data with no labels of its own. docs/model-card.md has the commands that label it with `accurate`.
  NLPR: {weight: 4, simulated_weight: 0.4, labels: model-labels}
  MSRS-boxes: {weight: 1.5, labels: model-labels}
  RoadScene: {weight: 0.4, labels: model-labels}
  LLVIP: {weight: 0.2, labels: model-labels}
batch: {rgb: 8, depth: 1, thermal: 2, "rgb,depth": 2, "rgb,thermal": 2, "depth,thermal": 1, "rgb,depth,thermal": 1}
steps: 8500
optimiser: muon
learning_rate: 0.005
backbone_learning_rate: 0.0003
weight_decay: 0.05
modality_loss: 0.1
lone_shapes: 0.03
bare_ground: 0.03
unlike_pairs: 0.22
turned: 0.25

# MSN on DINOv2-small, which gives `accurate` and `balanced`. The fields are described in docs/training.md.
model:
  backbone: vit_small_patch14_dinov2.lvd142m
  sizes: {rgb: 448, depth: 224, thermal: 364}
  widths: [8, 16, 48, 96, 128]
  decoder_widths: [8, 16, 48, 96]
  fusion: pixel
  context_blocks: 2
  context_grid: 12
  tuned_blocks: 6
  light_backbone: mobilenetv4_conv_small.e2400_r224_in1k
  variants:
    balanced: &balanced {sizes: {rgb: 224, depth: 160, thermal: 224}, light_cameras: [depth, thermal]}
sets:
  DUTS: {weight: 60, simulated_weight: 2.5}
  MM5: {weight: 2}
  MSRS: {weight: 5, simulated_weight: 0.2}
  # Real sensor data with no labels of its own. docs/model-card.md has the commands that label it.
  NLPR: {weight: 5, simulated_weight: 0.4, labels: model-labels}
  MSRS-boxes: {weight: 2, labels: model-labels}
  RoadScene: {weight: 0.4, labels: model-labels}
  LLVIP: {weight: 0.3, labels: model-labels}
batch: {rgb: 2, "rgb,thermal": 1}
turns:
  - <<: *balanced
    batch: {rgb: 5, depth: 2, thermal: 2, "rgb,depth": 2, "rgb,thermal": 2, "depth,thermal": 1, "rgb,depth,thermal": 1}
    steps: 3
  - sizes: {rgb: 308, depth: 196, thermal: 252}
    batch: {rgb: 2, depth: 1, thermal: 1, "rgb,depth": 1, "rgb,depth,thermal": 1}
light_from: fast
light_steps: 220
steps: 1050
optimiser: muon
learning_rate: 0.0012
backbone_learning_rate: 0.0004  # At five times this, the tuned blocks lose what DINOv2 knew.
weight_decay: 0.05
modality_loss: 0.1
lone_shapes: 0.015
bare_ground: 0.025
unlike_pairs: 0.22
turned: 0.25
half_precision_file: true

# MSN on DINOv2-small. The fields are described in docs/training.md.
model:
  backbone: vit_small_patch14_dinov2.lvd142m
  sizes: {rgb: 336, depth: 224, thermal: 280}
  widths: [8, 16, 48, 96, 128]
  decoder_widths: [8, 16, 48, 96]
  attention_grid: 12
  context_blocks: 2
  tuned_blocks: 6
sets:
  DUTS: {weight: 40, simulated_weight: 3}
  MM5: {weight: 1}
  MSRS: {weight: 2.5, simulated_weight: 0.2}
  # Real sensor data with no labels of its own. docs/model-card.md has the commands that label it.
  NLPR: {weight: 7, simulated_weight: 0.5, labels: model-labels}
  MSRS-boxes: {weight: 1.5, labels: model-labels}
  RoadScene: {weight: 0.5, labels: model-labels}
  LLVIP: {weight: 0.3, labels: model-labels}
batch: {rgb: 9, depth: 1, thermal: 1, "rgb,depth": 2, "rgb,thermal": 1, "depth,thermal": 1, "rgb,depth,thermal": 1}
steps: 1250
optimiser: muon
learning_rate: 0.0015
backbone_learning_rate: 0.0004  # At five times this, the tuned blocks lose what DINOv2 knew.
weight_decay: 0.05
modality_loss: 0.1
lone_shapes: 0.02

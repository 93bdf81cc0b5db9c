# The paper's model and losses, on a schedule that fits two CPU cores. The fields are described in docs/training.md.
model:
  backbone: resnet50.a1_in1k
  sizes: {rgb: 224, depth: 224, thermal: 224}
  widths: [64, 128, 256, 256, 256]
  decoder_widths: [64, 256, 768, 1024]
iou_loss: false
sets:
  DUTS: {weight: 120, simulated_weight: 1}
  MM5: {weight: 1}
  MSRS: {weight: 2}
batch: {depth: 1, thermal: 1, "rgb,depth": 1, "rgb,thermal": 1, "depth,thermal": 1, "rgb,depth,thermal": 1}
turns:
  - {sizes: {rgb: 224, depth: 224, thermal: 224}, batch: {rgb: 8}, steps: 2}
steps: 90
learning_rate: 0.00005
backbone_learning_rate: 0.00001
weight_decay: 0.05
stages:
  # Small colour pictures and a narrow decoder make a step cheap enough for two passes over DUTS-TR.
  - model.sizes: {rgb: 160, depth: 160, thermal: 160}
    model.decoder_widths: [16, 32, 64, 128]
    batch: {rgb: 8}
    turns: []
    steps: 2400
    learning_rate: 0.001
    backbone_learning_rate: 0.00005
    head_learning_rate: 0.02
    shorten_filters: true
    fixed_levels: 3
    fixed_statistics: true
  # Every camera, at the full size.
  - model.decoder_widths: [16, 32, 64, 128]
    steps: 900
    learning_rate: 0.0003
    backbone_learning_rate: 0.00002
    head_learning_rate: 0.005

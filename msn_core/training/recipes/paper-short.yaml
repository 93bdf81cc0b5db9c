# The paper's model and losses, on a schedule that needs far fewer steps. The fields are described in docs/training.md.
model:
  backbone: resnet50.a1_in1k
  sizes: {rgb: 224, depth: 224, thermal: 224}
  widths: [64, 128, 256, 256, 256]
  decoder_widths: [64, 256, 768, 1024]
iou_loss: false
sets:
  DUTS: {weight: 60, simulated_weight: 1.5}
  MM5: {weight: 1}
  MSRS: {weight: 2}
batch: {rgb: 10, depth: 1, thermal: 1, "rgb,depth": 1, "rgb,thermal": 1, "depth,thermal": 1, "rgb,depth,thermal": 1}
steps: 2300
learning_rate: 0.0005
backbone_learning_rate: 0.0002
head_learning_rate: 0.02
shorten_filters: true
weight_decay: 0.05

# The paper's model and training. The fields are described in docs/training.md.
model:
  backbone: resnet50.a1_in1k
  sizes: {rgb: 224, depth: 224, thermal: 224}
  widths: [64, 128, 256, 256, 256]
  decoder_widths: [256, 512, 768, 768]
method: paper
# The paper's RGB-D and RGB-T sets go here too, if you have them.
sets:
  DUTS: {weight: 20}
  MM5: {weight: 1}
  MSRS: {weight: 1}
# Each batch has one of these subsets, drawn with these odds. The paper leaves depth,thermal out of its list.
batch: {rgb: 2, depth: 1, thermal: 1, "rgb,depth": 1, "rgb,thermal": 1, "depth,thermal": 1, "rgb,depth,thermal": 1}
steps: 100000
learning_rate: 0.002
backbone_learning_rate: 0.002
weight_decay: 0.0005

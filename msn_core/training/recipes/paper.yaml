# The paper's model and training. The fields are described in docs/training.md.
model:
  backbone: resnet50.a1_in1k
  sizes: {rgb: 224, depth: 224, thermal: 224}
  widths: [64, 128, 256, 256, 256]
  decoder_widths: [64, 256, 768, 1024]  # Not given. These fit Table VI: 47M parameters, and 16 G outside the cameras.
method: paper
# Drawn by their sizes, as in AM-XD (Table I), whose manifests `amsod dataset` writes.
sets:
  DUTS: {weight: 5000}
  NJU2K: {weight: 1485}
  NLPR: {weight: 700}
  DUT-RGBD: {weight: 800}
  VT5000: {weight: 2500}
  VDT-2048: {weight: 1048}
  # Not in AM-XD: they stand in for its multi-camera sets, for those who lack them.
  MM5: {weight: 228}
  MSRS: {weight: 261}
# Each batch has one of these subsets, drawn with these odds. The paper leaves depth,thermal out of its list.
batch: {rgb: 2, depth: 1, thermal: 1, "rgb,depth": 1, "rgb,thermal": 1, "depth,thermal": 1, "rgb,depth,thermal": 1}
steps: 100000
learning_rate: 0.002
backbone_learning_rate: 0.002
weight_decay: 0.0005

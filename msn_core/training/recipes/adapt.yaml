# How `amsod adapt` tunes a trained model on a few hundred frames. The model that it starts from replaces this one.
model:
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  sizes: {rgb: 224, depth: 160, thermal: 224}
  widths: [8, 16, 32, 64, 96]
  decoder_widths: [8, 16, 32, 64]
sets: {}
batch: {rgb: 3, depth: 1, thermal: 1, "rgb,depth": 2, "rgb,thermal": 1, "depth,thermal": 1, "rgb,depth,thermal": 1}
steps: 3000  # At most: its time usually ends first.
optimiser: muon
learning_rate: 0.002
backbone_learning_rate: 0.0004
weight_decay: 0.05
modality_loss: 0.1
lone_shapes: 0.02
bare_ground: 0.02
unlike_pairs: 0.1

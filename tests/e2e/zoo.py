"""Networks of five libraries, narrowed where they are slow. Each is built as `model.arch` builds it."""

from pathlib import Path

IMAGE, VOLUME = [3, 64, 64], [1, 32, 32, 32]
SMALL_VIT = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 3}

# A folder with config.json stands for a model on the hub.
TRANSFORMERS = {
    "vit": SMALL_VIT | {"intermediate_size": 96, "hidden_dropout_prob": 0.1},
    "dinov2": SMALL_VIT | {"patch_size": 16, "drop_path_rate": 0.2},
    "resnet": {"embedding_size": 16, "hidden_sizes": [32, 64], "depths": [1, 2]},
    "convnextv2": {"hidden_sizes": [16, 32, 48, 64], "depths": [1, 1, 2, 1]},
    "swin": {"embed_dim": 24, "depths": [2, 2], "num_heads": [2, 4], "window_size": 4},
    "segformer": {"hidden_sizes": [8, 16, 40, 64], "depths": [1, 1, 1, 1], "decoder_hidden_size": 32},
}


def nnunet(input_shape, outputs, residual):
    from dynamic_network_architectures.architectures.unet import PlainConvUNet, ResidualEncoderUNet
    from torch import nn

    stages = (input_shape[0], 3, [8, 16, 32], nn.Conv3d, 3, [1, 2, 2], [1, 2, 2], outputs, [1, 1])
    layers = {"norm_op": nn.InstanceNorm3d, "norm_op_kwargs": {"affine": True}, "nonlin": nn.LeakyReLU}
    network = (ResidualEncoderUNet if residual else PlainConvUNet)(
        *stages, conv_bias=True, nonlin_kwargs={"inplace": True}, deep_supervision=True, **layers
    )
    return network.apply(network.initialize)


def entry(library, name, shape=IMAGE, masks=False, **args):
    place = str(Path(__file__)) if library == "python" else ""
    return {"library": library, "name": name, "input_shape": shape, "gives_masks": masks, "args": args} | {
        "outputs": 3,
        "place": place,
    }


QUICK = {
    "torchvision-resnet18": entry("torchvision", "resnet18", [1, 64, 64]),
    "timm-vit": entry("timm", "vit_tiny_patch16_224", depth=2, drop_path_rate=0.3, proj_drop_rate=0.1),
    "transformers-resnet": entry("transformers", "resnet"),
    "monai-UNet": entry("monai", "UNet", VOLUME, True, channels=[8, 16, 32], strides=[2, 2], num_res_units=2),
    "nnunet-residual": entry("python", "nnunet", [1, 16, 16, 16], True, residual=True),
}

ALL = QUICK | {
    "torchvision-densenet121": entry("torchvision", "densenet121"),
    "torchvision-efficientnet_b0": entry("torchvision", "efficientnet_b0"),
    "torchvision-mobilenet_v3_small": entry("torchvision", "mobilenet_v3_small"),
    "torchvision-convnext_tiny": entry("torchvision", "convnext_tiny"),
    "torchvision-swin_t": entry("torchvision", "swin_t"),
    "torchvision-vit_b_32": entry("torchvision", "vit_b_32"),
    "torchvision-googlenet": entry("torchvision", "googlenet", init_weights=True),
    "torchvision-lraspp": entry("torchvision", "lraspp_mobilenet_v3_large", masks=True),
    "timm-densenet121": entry("timm", "densenet121"),
    "timm-efficientnet": entry("timm", "tf_efficientnetv2_b0", drop_rate=0.2, drop_path_rate=0.2),
    "timm-convnext": entry("timm", "convnext_atto", drop_path_rate=0.2),
    "timm-swin": entry("timm", "swin_tiny_patch4_window7_224", depths=[2, 2], num_heads=[3, 6]),
    "timm-dinov2": entry("timm", "vit_small_patch14_dinov2", [3, 56, 70], depth=2),
    "timm-nfnet": entry("timm", "test_nfnet"),
    "timm-regnet": entry("timm", "regnety_002"),
    "transformers-vit": entry("transformers", "vit"),
    "transformers-dinov2": entry("transformers", "dinov2"),
    "transformers-convnextv2": entry("transformers", "convnextv2"),
    "transformers-swin": entry("transformers", "swin"),
    "transformers-segformer": entry("transformers", "segformer", masks=True),
    "monai-DenseNet": entry("monai", "DenseNet", VOLUME, block_config=[2, 2], growth_rate=8),
    "monai-resnet10": entry("monai", "resnet10", VOLUME, widen_factor=0.25, shortcut_type="A"),
    "monai-SegResNet": entry("monai", "SegResNet", [1, 16, 16, 16], True, blocks_down=[1, 1], blocks_up=[1]),
    "monai-DynUNet": entry(
        "monai",
        "DynUNet",
        VOLUME,
        True,
        kernel_size=[3, 3, 3, 3],
        strides=[1, 2, 2, 2],
        upsample_kernel_size=[2, 2, 2],
        filters=[8, 16, 32, 32],
        deep_supervision=True,
    ),
    "monai-SwinUNETR": entry("monai", "SwinUNETR", [1, 64, 64], True, feature_size=12),
    "monai-UNETR": entry("monai", "UNETR", VOLUME, True, feature_size=8, hidden_size=48, mlp_dim=96),
    "nnunet-plain": entry("python", "nnunet", [1, 16, 16, 16], True, residual=False),
}

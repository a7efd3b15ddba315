"""model.arch = "timm:...", and the like: each library's weights load into its networks."""

import json

import numpy as np
import pytest
import torch
from harness import read_csv
from safetensors.torch import save_file

UNTRAINED = {"folds.k": 2, "train.epochs": 0}


def published(lab, state, config):
    (lab.folder / "published").mkdir()
    save_file(state, lab.folder / "published/model.safetensors")
    (lab.folder / "published/config.json").write_text(json.dumps(config))
    return {"model.pretrained": "published"}


def assert_scores_like(run, lab, model, head, mean, std):
    """The run's backbone is `model`, on grey images repeated to three channels."""
    weights = run.weights()
    for name in "weight", "bias":
        model.get_parameter(f"{head}.{name}").data = torch.tensor(weights[f"{head}.{name}"])
    x = (torch.tensor(lab.x[run.held_out()]).permute(0, 3, 1, 2) / 255 - mean) / std
    output = model.eval()(x.expand(-1, 3, -1, -1))
    expected = getattr(output, "logits", output).softmax(1)[:, 1].detach()
    found = [float(row["p_1"]) for row in read_csv(run.folder / "main/predictions.csv")]
    assert expected.std() > 2e-4
    np.testing.assert_allclose(found, expected, atol=5e-6)


def test_a_timm_vit_gets_its_channels_positions_and_scale(lab):
    import timm

    args = {"depth": 1, "embed_dim": 24, "num_heads": 2}
    original = timm.create_model("vit_tiny_patch16_224", **args)
    for parameter in original.parameters():
        parameter.data.normal_(0, 0.3)
    config = {"architecture": "vit_tiny_patch16_224", "pretrained_cfg": {"mean": [0.2] * 3, "std": [0.4] * 3}}
    settings = {"data.path": lab.images(size=48)["data.path"], "model.arch": "timm:vit_tiny_patch16_224"}
    settings |= {f"model.args.{key}": value for key, value in args.items()} | UNTRAINED
    run = lab.run(settings | published(lab, original.state_dict(), config), "--fold", 0)
    small = timm.create_model("vit_tiny_patch16_224", img_size=48, num_classes=2, **args)
    state = timm.models.vision_transformer.checkpoint_filter_fn(original.state_dict(), small)
    small.load_state_dict({k: v for k, v in state.items() if not k.startswith("head.")}, strict=False)
    assert_scores_like(run, lab, small, "head", 0.2, 0.4)
    assert f"vit_tiny_patch16_224 from timm {timm.__version__}" in (run.folder / "report.html").read_text()

    other = {"data.path": "images.npz", "model.pretrained": "published"}
    assert 'are for model.arch = "timm:vit_tiny_patch16_224"' in lab.refused(other, command="check")
    config["architecture"] = "vit_tiny_patch16_clip_224"
    (lab.folder / "published/config.json").write_text(json.dumps(config))
    assert 'set model.arch = "timm:vit_tiny_patch16_clip_224"' in lab.refused(settings | other, "--out", "b")


def test_a_transformers_vit_gets_its_weights_as_the_library_loads_them(lab):
    import transformers

    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.ViTConfig(image_size=32, initializer_range=0.3, **sizes)
    transformers.ViTModel(config).save_pretrained(lab.folder / "vit")
    (lab.folder / "vit/preprocessor_config.json").write_text('{"image_mean": [0.5], "image_std": [0.25]}')
    settings = {"data.path": lab.images(size=32)["data.path"], "model.pretrained": "vit"} | UNTRAINED
    assert f'are for model.arch = "transformers:{lab.folder}/vit"' in lab.refused(settings)
    run = lab.run(settings | {"model.arch": "transformers:vit"}, "--fold", 0)
    model = transformers.ViTForImageClassification.from_pretrained(lab.folder / "vit")
    assert_scores_like(run, lab, model, "classifier", 0.5, 0.25)
    config.hidden_act = "relu"
    config.save_pretrained(lab.folder / "vit")
    assert "now exports another network" in lab.refused(settings | {"model.arch": "transformers:vit"})


def test_position_embeddings_follow_the_input_in_any_network(lab):
    class Tokens(torch.nn.Module):
        def __init__(self, count):
            super().__init__()
            self.pos_embed = torch.nn.Parameter(torch.randn(1, 1 + count, 4))
            self.patches = torch.nn.Conv2d(1, 4, 4, 4)
            self.head = torch.nn.Linear(4, 2)

        def forward(self, x):
            return self.head((self.patches(x).flatten(2).transpose(1, 2) + self.pos_embed[:, 1:]).mean(1))

    from timm.layers import resample_abs_pos_embed

    original = Tokens(25)
    save_file(original.state_dict(), lab.folder / "weights.safetensors")
    np.savez(lab.folder / "wide.npz", x=np.random.default_rng(0).random((20, 8, 12)), y=np.arange(20) % 2)
    settings = {"data.path": "wide.npz", "model.pretrained": "weights.safetensors"} | UNTRAINED
    run = lab.run(settings | lab.export(Tokens(6), (1, 8, 12)), "--fold", 0)
    expected = resample_abs_pos_embed(original.pos_embed.detach(), [2, 3])
    np.testing.assert_allclose(run.weights()["pos_embed"], expected, atol=1e-6)


def test_medicalnets_weights_name_their_network_and_load_into_it(lab):
    from monai.networks.nets import resnet10

    args = {"widen_factor": 0.125, "shortcut_type": "A"}
    state = resnet10(n_input_channels=1, feed_forward=False, **args).state_dict()
    torch.save({"state_dict": {f"module.{k}": v for k, v in state.items()}}, lab.folder / "medicalnet.pth")
    volumes = np.random.default_rng(0).random((8, 1, 16, 16, 16), np.float32)
    np.savez(lab.folder / "volumes.npz", x=volumes[:, 0], y=np.arange(8) % 2)
    settings = {"data.path": "volumes.npz", "model.pretrained": "medicalnet.pth"} | UNTRAINED
    advice = 'model.arch = "monai:resnet10" and model.args = { shortcut_type = "A" }'
    assert advice in lab.refused(settings)
    settings |= {"model.arch": "monai:resnet10"} | {f"model.args.{k}": v for k, v in args.items()}
    run = lab.run(settings, "--fold", 0)
    assert all(np.array_equal(run.weights()[name], tensor) for name, tensor in state.items())
    assert run.result()["normalization"]["per_sample"]


def test_weights_for_a_submodule_name_it(lab):
    encoder = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Flatten())
    save_file(encoder.state_dict(), lab.folder / "weights.safetensors")
    model = torch.nn.Sequential()
    model.encoder, model.neck, model.head = encoder, torch.nn.Linear(144, 4), torch.nn.Linear(4, 2)
    settings = lab.images() | lab.export(model) | {"model.pretrained": "weights.safetensors"}
    assert 'model.backbone = "encoder"' in lab.refused(settings)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.arch": "torchvision:densenet122"}, 'did you mean "densenet121"'),
        ({"model.arch": "tim:densenet121"}, '"timm:NAME"'),
        ({"model.arch": "timm:resnet18", "model.args.pretrained": True}, "Name them in model.pretrained"),
    ],
)
def test_a_wrong_name_is_refused_with_the_right_one(lab, changes, message):
    assert message in lab.refused(lab.images() | changes, command="check")

"""Each family against the way that transformers itself runs it."""

import pytest
import torch
from safetensors.torch import load_file, save, save_file
from text_models import save_text_model

from mmlang3d.models import HuggingFaceTextEncoder
from mmlang3d.utils.errors import DataError, UserError

SENTENCES = ["the red chair by the door", "bed", "a lamp on the desk"]


def own_features(family, model, tokenizer, sentence):
    """The summary (C,) and the features (T, C) of the tokens that are no start token."""
    ids = torch.tensor([tokenizer(sentence).input_ids])
    if family == "CLIP":
        output = model.text_model(input_ids=ids)
        return output.pooler_output[0], output.last_hidden_state[0, 1:]
    if family == "SigLIP":
        padded = tokenizer([sentence], padding="max_length", max_length=64, return_tensors="pt")
        hidden = model.text_model(input_ids=padded.input_ids).last_hidden_state[0]
        return hidden[-1], hidden[: ids.shape[1]]
    hidden = model.encoder(input_ids=ids).last_hidden_state[0]
    return hidden.mean(0), hidden


@pytest.mark.parametrize("family", ["CLIP", "SigLIP", "T5"])
@pytest.mark.parametrize("skip_padding", [False, True])
@torch.no_grad()
def test_the_features_are_the_models_own_with_its_summary_first(tmp_path, family, skip_padding):
    model, tokenizer = save_text_model(family, tmp_path)
    encoder = HuggingFaceTextEncoder(str(tmp_path), 16, skip_padding=skip_padding).eval()
    encoder.init_weights()
    features, is_token = encoder(SENTENCES)
    for row, sentence in enumerate(SENTENCES):
        summary, tokens = own_features(family, model, tokenizer, sentence)
        torch.testing.assert_close(features[row, is_token[row]], torch.cat([summary[None], tokens]))
    torch.testing.assert_close(encoder.summaries(SENTENCES), features[:, 0])


@pytest.mark.parametrize(("family", "most"), [("CLIP", 77), ("SigLIP", 64), ("T5", 128)])
def test_a_checkpoint_alone_rebuilds_it_and_long_text_is_cut(tmp_path, family, most):
    save_text_model(family, tmp_path)
    encoder = HuggingFaceTextEncoder(str(tmp_path), 8, num_layers=1).eval()
    empty = HuggingFaceTextEncoder(None, 8).eval()
    save(encoder.state_dict())  # which refuses tensors that share their memory
    empty.load_state_dict(encoder.state_dict())
    texts = ["the chair " * 40, "bed"]
    torch.testing.assert_close(empty(texts)[0], encoder(texts)[0])
    torch.testing.assert_close(empty.phrase_embeddings(texts), encoder.phrase_embeddings(texts))
    assert empty.max_tokens == most < empty.count_tokens(texts[0])
    with pytest.raises(UserError, match="does not sum up"):
        HuggingFaceTextEncoder(str(tmp_path), 8, summary="first")


@pytest.mark.parametrize("family", ["BERT", "CLIP", "T5"])
@pytest.mark.parametrize("fault", ["another prefix", "one tensor less", "another shape"])
def test_stored_weights_that_do_not_fit_are_refused(tmp_path, family, fault):
    save_text_model(family, tmp_path)
    HuggingFaceTextEncoder(str(tmp_path), 8)
    weights = {
        key: value.clone() for key, value in load_file(tmp_path / "model.safetensors").items()
    }
    key = next(k for k in weights if "encoder." in k and "vision" not in k and "weight" in k)
    if fault == "another prefix":
        weights = {f"mine.{name}": value for name, value in weights.items()}
    elif fault == "one tensor less":
        del weights[key]
    else:
        weights[key] = torch.zeros(3)
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(DataError, match="do not fit"):
        HuggingFaceTextEncoder(str(tmp_path), 8)

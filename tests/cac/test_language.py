import itertools

import pytest
import torch
from mmlang3d.cac import CiderReward, PrefixLanguageModel, SelfCriticalLoss
from mmlang3d.cac.beam_search import beam_search
from mmlang3d.cac.vocabulary import END, PAD, START, UNKNOWN, Vocabulary
from pycocoevalcap.cider.cider import Cider
from torch.testing import assert_close


def language_model(words="abcdef"):
    """With weights large enough that the next word depends on all that came before."""
    model = PrefixLanguageModel(16, num_heads=2, feedforward_channels=32).eval()
    model.set_vocabulary(Vocabulary(words))
    for parameter in model.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    return model.double()


def prompts(count):
    return torch.randn(count, 2, 16).double(), torch.randn(count, 5, 16).double()


def test_vocabulary_order_and_encoding():
    vocabulary = Vocabulary.from_sentences(
        [["b", "c", " ", "a", "late"], ["c", "eos"]], max_words=3
    )
    assert vocabulary.words == ("pad_", "unk", "sos", "eos", "c", "a", "b")
    assert vocabulary.encode(["a", "new", "eos"], 32) == [5, UNKNOWN, UNKNOWN, END]
    assert vocabulary.encode(["c"] * 50, 32) == [4] * 31 + [END]


def test_loading_weights_brings_their_vocabulary():
    saved, fresh = language_model(["café", "chair"]), language_model([])
    parameter = fresh.embedding
    fresh.load_state_dict(saved.state_dict())
    assert fresh.vocabulary.words == saved.vocabulary.words
    assert fresh.embedding is parameter and torch.equal(parameter, saved.embedding)


def test_the_language_model_is_gpt2():
    from transformers import GPT2Config, GPT2Model

    ours = language_model()
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_inner": 32, "n_positions": 128}
    theirs = GPT2Model(GPT2Config(**sizes, add_cross_attention=True)).double().eval()
    theirs.wpe.weight.data = ours.positions
    theirs.ln_f.load_state_dict(ours.norm.state_dict())
    names = {
        "self_norm": "ln_1",
        "self_qkv": "attn.c_attn",
        "self_output": "attn.c_proj",
        "cross_norm": "ln_cross_attn",
        "cross_query": "crossattention.q_attn",
        "cross_kv": "crossattention.c_attn",
        "cross_output": "crossattention.c_proj",
        "feed_forward.0": "ln_2",
        "feed_forward.1": "mlp.c_fc",
        "feed_forward.3": "mlp.c_proj",
    }
    for depth, (own, other) in itertools.product(range(2), names.items()):
        source, target = ours.blocks[depth].get_submodule(own), theirs.h[depth].get_submodule(other)
        target.load_state_dict({"weight": source.weight.t(), "bias": source.bias})
    (prefix, memory), words = prompts(3), torch.randint(4, 10, (3, 6))
    inputs = torch.cat([prefix, ours.embed(words)], dim=1)
    expected = theirs(inputs_embeds=inputs, encoder_hidden_states=memory).last_hidden_state
    assert_close(ours(prefix, memory, words[:, None])[:, 0], expected[:, 1:])


@pytest.mark.parametrize(("beams", "results"), [(1, 1), (5, 1), (5, 5)])
def test_cached_decoding_equals_uncached(beams, results):
    model, prompt = language_model(), prompts(12)
    cached = beam_search(model, *prompt, beams, 10, results)
    assert_close(cached, beam_search(model, *prompt, beams, 10, results, use_cache=False))
    assert len(cached[0].flatten(1).unique(dim=0)) > 3


def plain_beam_search(model, prefix, memory, width, max_length):
    """The method as described, for one object and with no early stop."""
    live, finished = [(0.0, [])], []
    for length in range(1, max_length + 1):
        allowed = [END] if length == max_length else [UNKNOWN, *range(END, len(model.vocabulary))]
        options = []
        for total, words in live:
            state = model(prefix[None], memory[None], torch.tensor([[words]]).long())[0, 0, -1]
            log_probs = model.log_probs(state).tolist()
            options += [(total + log_probs[word], [*words, word]) for word in allowed]
        best = sorted(options, reverse=True)[:width]
        finished += [(total / length, words) for total, words in best if words[-1] == END]
        live = [option for option in best if option[1][-1] != END]
    return sorted(finished, reverse=True)[:width]


@pytest.mark.parametrize(("beams", "results"), [(1, 1), (4, 1), (4, 4)])
@torch.no_grad()
def test_batched_search_with_early_stops_equals_the_plain_method(beams, results):
    model, (prefix, memory) = language_model("abc"), prompts(10)
    words, scores = beam_search(model, prefix, memory, beams, 7, results)
    for index in range(10):
        expected = plain_beam_search(model, prefix[index], memory[index], beams, 7)[:results]
        assert [row[row != PAD].tolist() for row in words[index]] == [w for _, w in expected]
        assert scores[index].tolist() == pytest.approx([s for s, _ in expected], abs=1e-5)
    assert not (words == START).any() and ((words == END).sum(-1) == 1).all()


def test_rescoring_gives_the_search_scores():
    model, prompt = language_model(), prompts(6)
    words, scores = beam_search(model, *prompt, 3, 8, 3)
    rescored = model.sentence_log_probs(*prompt, words).sum(-1) / (words != PAD).sum(-1)
    assert_close(rescored.float(), scores)


def test_more_beams_than_sentences_leaves_blanks():
    words, scores = beam_search(language_model("a"), *prompts(2), 5, 2, 5)
    assert scores.isfinite().sum(1).tolist() == [3, 3]  # the end mark alone, after "a", after "unk"
    assert (words[:, 3:] == PAD).all()


def test_reward_equals_pycocoevalcap():
    def sentence():
        return ["abcdefg"[i] for i in torch.randint(7, (int(torch.randint(14, ())),))]

    documents, candidates = (
        [[sentence() for _ in range(3)] for _ in range(20)],
        [sentence() for _ in range(20)],
    )
    reward = CiderReward()
    reward.fit(documents)
    marked = (
        {i: [" ".join([*s, "eos"]) for s in group] for i, group in enumerate(groups)}
        for groups in (documents, [[c] for c in candidates])
    )
    expected = Cider().compute_score(*marked)[1]
    assert expected.max() > 1
    assert list(map(reward, candidates, documents)) == pytest.approx(expected)


def test_self_critical_loss_by_hand():
    log_probs = torch.tensor([[[-1.0, -3], [-4, 0], [0, 0]]])
    loss = SelfCriticalLoss(5)(log_probs, log_probs != 0, torch.tensor([[1.0, -2, 9]]))
    assert loss == 5 * -(1 * -2 + -2 * -4) / 2

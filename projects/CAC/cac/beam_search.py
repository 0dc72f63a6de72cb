"""Beam search over many objects at once. Shapes: n objects, R results each, T words."""

from __future__ import annotations

import torch
from torch import Tensor

from .language_model import PrefixLanguageModel
from .vocabulary import END, PAD, START

_WORDS_BETWEEN_WAITS = 4  # asking a GPU which objects are done makes the host wait for it


@torch.no_grad()
def beam_search(
    model: PrefixLanguageModel,
    prefix: Tensor,
    memory: Tensor,
    beam_size: int,
    max_length: int,
    num_results: int = 1,
    use_cache: bool = True,
    first_step: str = "plain",
) -> tuple[Tensor, Tensor]:
    """The sentences with the highest mean log-probability, best first. One beam is greedy search.

    Live beams rank by summed log-probability. One that ends joins the results, and its slot
    refills on the next step. An object leaves the batch once no live beam can enter its results.

    Args:
        max_length: T, counting the end mark, which is forced there.
        use_cache: False recomputes every step from the start, for the same results.
        first_step: "vote2cap" starts as Vote2Cap-DETR does. It normalises over the chosen first
            words alone, which favours short captions, and an end mark there ends nothing.

    Returns:
        Words (n, R, T), padded after the end mark, and scores (n, R). A result that does not
        exist is all padding, with score -inf.
    """
    count, device = len(prefix), prefix.device
    results = torch.full((count, num_results, max_length), PAD, device=device)
    scores = torch.full((count, num_results), -torch.inf, device=device)
    if not count:
        return results, scores
    active = torch.arange(count, device=device)
    words, totals = results.new_zeros(count, 1, 0), scores.new_zeros(count, 1)
    cache = model.new_cache(memory) if use_cache else None

    for length in range(1, max_length + 1):
        if cache is None:
            states = model(prefix[active], memory[active], words)
        else:
            newest = prefix[:, None] if length == 1 else model.embed(words[..., -1:])
            states = model.advance(newest, cache)
        log_probs = model.log_probs(states[:, :, -1]).float()
        totals, parents, word = _extend(totals, log_probs, beam_size, length == max_length)
        words = torch.cat([words.take_along_dim(parents[..., None], 1), word[..., None]], dim=2)

        ended = word == END
        if length == 1 and first_step == "vote2cap" and max_length > 1:
            totals, ended = totals.log_softmax(1), torch.zeros_like(ended)
        finished = torch.nn.functional.pad(words, (0, max_length - length), value=PAD)
        pool = torch.cat([scores[active], (totals / length).where(ended, -torch.inf)], dim=1)
        pool, order = (part[:, :num_results] for part in pool.sort(descending=True, stable=True))
        results[active] = torch.cat([results[active], finished], 1).take_along_dim(
            order[..., None], 1
        )
        scores[active] = pool

        # A total only falls, so at best it is kept and spread over the longest sentence.
        totals = totals.masked_fill(ended, -torch.inf)
        hopeful = torch.arange(len(active), device=device)
        if device.type == "cpu" or length % _WORDS_BETWEEN_WAITS == 0:
            hopeful = (totals.amax(1) / max_length > pool[:, -1]).nonzero()[:, 0]
        if not len(hopeful):
            break
        active, words, totals = active[hopeful], words[hopeful], totals[hopeful]
        if cache is not None:
            cache.follow(hopeful, parents[hopeful])
    return results, scores


def _extend(
    totals: Tensor, log_probs: Tensor, beam_size: int, must_end: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The best continuations of beams (n, G) by words (n, G, V): totals, parents and words."""
    if must_end:
        parents = torch.arange(totals.shape[1], device=totals.device).expand_as(totals)
        return totals + log_probs[..., END], parents, torch.full_like(parents, END)
    log_probs[..., PAD] = log_probs[..., START] = -torch.inf
    candidates = log_probs.add_(totals[..., None]).flatten(1)
    totals, best = candidates.topk(min(beam_size, candidates.shape[1]))
    return totals, best // log_probs.shape[-1], best % log_probs.shape[-1]

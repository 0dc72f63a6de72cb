"""Tiny text models of each family, with random weights, saved as their publishers save them."""

import string

import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
VISION = {**SIZES, "num_hidden_layers": 1, "image_size": 8, "patch_size": 4}
LETTERS = string.ascii_lowercase + ".,-"


def _letter_tokenizer(pad):
    """One token a letter, and an end token but no start token, as SigLIP and T5 have."""
    pieces = ["<pad>", "</s>", "<unk>", "\u2581", *LETTERS]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
    special = {"pad_token": pad, "eos_token": "</s>", "unk_token": "<unk>"}
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)


def _clip_tokenizer(folder):
    pieces = [*LETTERS, *(f"{c}</w>" for c in LETTERS), "<|startoftext|>", "<|endoftext|>"]
    models.BPE({piece: n for n, piece in enumerate(pieces)}, []).save(str(folder))
    return hf.CLIPTokenizerFast.from_pretrained(folder)


def save_text_model(family, folder):
    """The whole model, with its image tower or decoder, and its tokenizer."""
    folder.mkdir(exist_ok=True)
    text = {**SIZES, "num_hidden_layers": 2, "vocab_size": 64}
    if family == "CLIP":
        tokenizer = _clip_tokenizer(folder)
        text |= {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
        model = hf.CLIPModel(hf.CLIPConfig(text_config=text, vision_config=VISION))
    elif family == "SigLIP":
        tokenizer = _letter_tokenizer(pad="<pad>")
        model = hf.SiglipModel(hf.SiglipConfig(text_config=text, vision_config=VISION))
    elif family == "T5":
        tokenizer, sizes = _letter_tokenizer(pad="<pad>"), {"d_model": 16, "d_kv": 8, "d_ff": 16}
        model = hf.T5ForConditionalGeneration(hf.T5Config(vocab_size=64, num_layers=2, **sizes))
    elif family == "GPT-2":
        tokenizer = _letter_tokenizer(pad="<pad>")
        model = hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=64, n_embd=16, n_layer=1, n_head=2))
    elif family == "BART":
        tokenizer, layers = (
            _letter_tokenizer(pad="<pad>"),
            {"encoder_layers": 1, "decoder_layers": 1},
        )
        model = hf.BartModel(hf.BartConfig(vocab_size=64, d_model=16, **layers))
    else:
        tokenizer, model = _letter_tokenizer(pad="<pad>"), hf.BertForMaskedLM(hf.BertConfig(**text))
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return model.eval(), tokenizer

"""The functions on language models that `import riskcert` offers. They need the extra `nn`."""

import os
from pathlib import Path
from typing import Literal

from riskcert.certificate import Certificate, LanguageEvidence, Level
from riskcert.certify.progress import bars_if
from riskcert.errors import InputError

Place = str | os.PathLike[str]


def lm(
    corpus: Place,
    *,
    out: Place,
    level: Level = "document",
    recipe: Literal["default", "paper"] = "default",
    size: Literal["cpu", "gpt2"] = "cpu",
    parametrization: Literal["sublora", "lora", "subspace", "full"] | None = None,
    dimension: int | None = None,
    width: int | None = None,
    steps: int | None = None,
    learning_rate: float | None = None,
    subsample: int | None = None,
    tokenizer: Place | None = None,
    vocabulary: int | None = None,
    end_token: int | None = None,
    text_field: str = "text",
    encoding: str = "utf-8",
    delta: float = 0.05,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: bool = False,
) -> Certificate:
    """Train, compress and certify a language model, and write it to the folder `out`.

    With probability at least 1 - delta, every claim holds for the model that `model.bin` decodes
    to. The same call resumes an interrupted run.

    Args:
        corpus: Text with a document a line, JSON Lines, Parquet, a folder, or nanoGPT's `.bin`.
        out: The folder for `certificate.json` and `model.bin`.
        level: Bound the risk on new documents, or on the next token after the corpus's contexts.
        recipe: "default" certifies best; "paper" follows arXiv 2312.17173.
        size: For the paper's recipe, a small transformer or GPT-2 small.
        parametrization: For the paper's recipe; "sublora" unless given.
        dimension: Of the paper's subspace, rounded to a square; sized from the corpus unless given.
        width: Of the default recipe's network; sized from the corpus unless given.
        steps: Of training; sized from the corpus unless given.
        learning_rate: The recipe's own unless given.
        subsample: Certify from this many drawn documents, or from all if 0. By default only a
            large corpus is subsampled.
        tokenizer: A Hugging Face name or folder, or a `tokenizer.json`; UTF-8 bytes unless given.
            It must not have been trained on this corpus.
        vocabulary: For a `.bin` corpus; GPT-2's 50,257 unless given.
        end_token: For a `.bin` corpus; the last id unless given.
        text_field: The field of JSON Lines or Parquet that holds the text.
        encoding: Of text files.
        delta: The probability that the certificate is false.
        seed: Seeds the start of the network and the training batches.
        device: "cpu", "cuda", "cuda:N" or "mps". By default a GPU, if there is one.
        overwrite: Replace a finished run, or an unfinished one with other settings.
        progress: Show progress bars on standard error.

    Raises:
        InputError: The corpus or an argument cannot be used, or training diverged.
    """
    from riskcert.nn import workers
    from riskcert.nn.lm.options import Options
    from riskcert.nn.lm.run import run
    from riskcert.readers.documents import Source
    from riskcert.readers.tokenizer import tokenizer_for

    options = Options(
        level=level,
        recipe=recipe,
        size=size,
        parametrization=parametrization,
        dimension=dimension,
        width=width,
        steps=steps,
        learning_rate=learning_rate,
        subsample=subsample,
        delta=delta,
        seed=seed,
    )
    source = Source(Path(corpus), text_field, encoding)
    name = None if tokenizer is None else str(tokenizer)
    splitter = tokenizer_for(source, name, vocabulary, end_token)
    with workers.joined(device):
        shown = bars_if(progress and not workers.rank())
        return run(source, splitter, Path(out), options, overwrite, shown)


def check_model(
    certificate: Certificate,
    evidence: LanguageEvidence,
    folder: Place | None,
    data: Place | None,
    progress: bool,
) -> None:
    """With data, replay the certificate. Without, check whichever of its files are there."""
    from riskcert.certify.messages import MODEL_FILE, TOKENIZER_FILE, message_of, tokenizer_of

    if data is None:
        if folder is not None and Path(folder, MODEL_FILE).exists():
            message_of(certificate, certificate.claims[0].subject, Path(folder))
        tokenisation = evidence.corpus.tokenisation
        if folder is not None and tokenisation.digest and Path(folder, TOKENIZER_FILE).exists():
            tokenizer_of(tokenisation, Path(folder))
        return
    if folder is None:
        raise InputError("replay needs model.bin; give the certificate's path, or folder=")
    from riskcert.nn.lm.finished import check_replay
    from riskcert.readers.documents import Source

    source = Source(Path(data), evidence.corpus.text_field, evidence.corpus.encoding)
    check_replay(certificate, evidence, Path(folder), source, bars_if(progress))

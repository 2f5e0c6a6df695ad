"""From a corpus to a certificate and the message that it pays for."""

import dataclasses
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

from riskcert.certificate import (
    Certificate,
    CorpusSummary,
    LanguageEvidence,
    ModelSummary,
    Share,
)
from riskcert.certificate.files import write_atomically
from riskcert.certify.issue import Question, certify
from riskcert.certify.language.assumptions import assumptions_for, check_independence
from riskcert.certify.language.claims import Margin, Setting, Subject, metrics_for, pose
from riskcert.certify.language.draws import examples_in
from riskcert.certify.language.measuring import TOLERANCE
from riskcert.certify.messages import MODEL_FILE, TOKENIZER_FILE
from riskcert.certify.progress import Advance, Progress
from riskcert.errors import DivergedError, InputError, UnreadableError
from riskcert.nn import folder, workers
from riskcert.nn.lm import recipes
from riskcert.nn.lm.model import LanguageModel, decode
from riskcert.nn.lm.options import Options
from riskcert.nn.lm.probe import precision_probe
from riskcert.nn.lm.symbols import token_frequencies
from riskcert.nn.training import train
from riskcert.readers.corpus import Corpus, store_corpus
from riskcert.readers.documents import Ids, Source
from riskcert.readers.tokenizer import Tokenizer
from riskcert.report.words import printable
from riskcert.version import __version__

NETWORK, UNIGRAM = "model", "unigram"


def run(
    source: Source,
    tokenizer: Tokenizer,
    out: Path,
    options: Options,
    overwrite: bool,
    progress: Progress,
) -> Certificate:
    if out.resolve().is_relative_to(source.path.resolve()):
        raise InputError(f"{out}: --out lies inside the corpus; choose another folder")
    if source.path.resolve() == (out / MODEL_FILE).resolve():
        raise InputError(f"{out}: its {MODEL_FILE} is the corpus; choose another folder")
    files = {} if tokenizer.definition is None else {TOKENIZER_FILE: tokenizer.definition}
    training = dataclasses.replace(options, delta=0.05, subsample=None)  # these come afterwards
    settings = [__version__, _stamps(source), tokenizer.tokenisation, training]
    with folder.workspace(out, [MODEL_FILE, *files], settings, overwrite) as work:
        corpus = _stored(source, tokenizer, work, progress)
        workers.check_same((corpus.summary, options), "data or settings")
        check_independence(corpus, options.level)
        frequencies = token_frequencies(corpus, options.level)
        recipe = recipes.recipe_for(corpus, frequencies, options)
        checkpoint = work / folder.CHECKPOINT
        train(recipe.quantiser, recipe.objective, recipe.schedule, checkpoint, progress)
        # Workers on unlike machines may round differently, so all certify the first one's model.
        matrices = workers.from_first(recipe.quantiser.finish())
        network = _as_decoded(LanguageModel(recipe.architecture, matrices))
        examples = examples_in(corpus.summary, options.level)
        unigram = _as_decoded(recipes.fit_unigram(frequencies, examples))
        subsample = recipes.subsample_for(corpus, recipe, options)

        # After the network's own claims comes their context: the other margin, and the unigram.
        other: Margin = "hoeffding" if recipe.margin == "log-mean" else "log-mean"
        claims = [(metric, recipe.margin) for metric in metrics_for(len(frequencies))]
        claims.append(("bits_per_token", other))
        baseline = recipes.smoothings_for(options.level)
        subjects = {
            network: Subject(
                NETWORK, network, recipe.smoothings, claims, options.recipe == "paper"
            ),
            unigram: Subject(UNIGRAM, unigram, baseline, [("bits_per_token", "log-mean")]),
        }
        del recipe  # its optimiser and seeded weights can be large
        share = Share(fraction=Fraction(1, len(claims) + 1))
        setting = Setting(corpus, options.level, subsample, options.delta, share)
        certificate, message = _certified(subjects, setting, source, progress)
        folder.publish(out, certificate, files | {MODEL_FILE: message})
    return certificate


def read_corpus(source: Source, tokenizer: Tokenizer, work: Path, progress: Progress) -> Corpus:
    def counted(documents: Iterable[Ids], advance: Advance) -> Iterator[Ids]:
        for ids in documents:
            advance(len(ids) + 1)
            yield ids

    with progress("Reading tokens", None, 0) as advance:
        return store_corpus(source, tokenizer, counted(tokenizer.documents(source), advance), work)


def _certified(
    subjects: dict[LanguageModel, Subject], setting: Setting, source: Source, progress: Progress
) -> tuple[Certificate, bytes]:
    questions: list[Question] = []
    models: dict[str, ModelSummary] = {}
    messages = {}
    for model, subject in subjects.items():
        try:
            model.check_precision(precision_probe(setting.corpus, setting.level, model), TOLERANCE)
        except InputError as error:  # resuming would only end here again
            raise DivergedError(str(error)) from None
        smoothing, posed = pose(subject, setting, progress)
        questions += posed
        messages[subject.name] = model.message(smoothing)
        content = None if subject.name == NETWORK else model.message(smoothing).hex()
        models[subject.name] = model.summary(smoothing).model_copy(update={"content": content})
    evidence = LanguageEvidence(corpus=setting.corpus.summary, models=models, tolerance=TOLERANCE)
    name = printable(source.path.resolve().name)
    certificate = certify(questions, setting.delta, assumptions_for(setting), None, name, evidence)
    return certificate, messages[NETWORK]


def _as_decoded(model: LanguageModel) -> LanguageModel:
    """Only what comes back out of a message is ever scored."""
    return decode(model.message(recipes.PAPER_SMOOTHINGS[0]))[0]


def _stored(source: Source, tokenizer: Tokenizer, work: Path, progress: Progress) -> Corpus:
    record = work / "corpus.json"
    if record.exists():
        return Corpus(work, CorpusSummary.model_validate_json(record.read_bytes()))
    corpus = read_corpus(source, tokenizer, work, progress)
    write_atomically(record, corpus.summary.model_dump_json().encode())
    return corpus


def _stamps(source: Source) -> list[object]:
    """Enough to tell that the corpus is still the one whose tokens were stored."""
    try:
        stats = [(file.resolve(), file.stat()) for file in source.files()]
    except OSError as error:
        raise UnreadableError.of(error.filename, error) from None
    files = [(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats]
    return [files, source.text_field, source.encoding]

"""Models that cannot be used, and certificates that say too little or too much about their base."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pretrained_cases as cases
import pytest
import torch
from language_cases import SAVED
from pretrained_cases import SAVED_PRETRAINED
from pydantic import ValidationError

import riskcert
from riskcert.certificate.language import BaseSummary
from riskcert.codec.stream import MessageError
from riskcert.nn.lm.model import decode
from riskcert.nn.lm.pretrained import files, loading
from riskcert.nn.lm.pretrained.network import Network

ON_HUB = BaseSummary(name="owner/model", revision="a" * 40, digest="0" * 64)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """A copy of the saved runs to work in, and a hub that lists one file and serves `base`."""
    monkeypatch.chdir(shutil.copytree(SAVED_PRETRAINED, tmp_path / "saved"))
    state = SimpleNamespace(size=1000, fetched=[])

    def snapshot_download(name, dry_run=False, **wanted):
        if name != ON_HUB.name:
            raise OSError("404 Client Error")
        if dry_run:
            return [SimpleNamespace(file_size=state.size)]
        state.fetched.append(wanted)
        return "base"

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return state


@pytest.fixture
def refused(run):
    def call(*arguments):
        status, _, err = run("lm", "corpus.txt", "--out", "run", *arguments)
        assert status == 2
        assert not Path("run").exists()
        return err

    return call


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def test_an_unknown_model(refused):
    assert "cannot be fetched from Hugging Face" in refused("--base", "nobody/nothing")
    assert "is not a folder" in refused("--base", "./no/such/folder")
    assert "no such folder" in refused("--trained", "missing")
    assert "is empty" in refused("--base", "")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "is never run"),
        ({"model_type": "vit"}, "not a causal language model"),
        ({"n_layer": 3}, "missing or misshapen"),
        ({"n_layer": 10**6}, "over the limit"),
        ({"n_head": "two"}, "cannot be loaded"),
        ({"quantization_config": {"quant_method": "gptq"}}, "stored quantised"),
    ],
)
def test_a_config_that_cannot_be_used(refused, changes, message):
    edit("base/config.json", **changes)
    assert message in refused("--base", "base")


def test_only_safetensors_are_loaded(refused):
    Path("base/model.safetensors").rename("base/pytorch_model.bin")
    assert "Only safetensors" in refused("--base", "base")


def test_a_config_chooses_no_code():
    edit(
        "base/config.json", attn_implementation="owner/kernel", _attn_implementation="owner/kernel"
    )
    assert loading.load_model(Path("base")).config._attn_implementation == "sdpa"


def test_shards_are_loaded_and_each_is_hashed():
    model = cases.random_model("llama")
    model.save_pretrained("shards", max_shard_size=8000)
    assert torch.equal(loading.load_model(Path("shards")).lm_head.weight, model.lm_head.weight)
    before, (_, *others) = files.digest_of(Path("shards")), files.weight_files(Path("shards"))
    others[-1].write_bytes(others[-1].read_bytes()[:-4] + bytes(4))
    assert files.digest_of(Path("shards")) != before


def test_a_model_that_reads_ahead_is_refused(refused):
    cases.save(cases.random_model("bert", is_decoder=False), "bert")
    assert "is not causal" in refused("--base", "bert")


def test_a_head_that_does_something_else_is_refused():
    model = cases.random_model("llama")

    def ban_a_token(module, given, output):
        output.logits[..., 5] -= 3

    model.register_forward_hook(ban_a_token)
    with pytest.raises(riskcert.InputError, match="not its head's outputs"):
        Network(model)


def test_a_tokenizer_that_does_not_match(refused, run):
    cases.save_tokenizer("other", letter="x")
    assert "their tokens differ" in refused("--base", "base", "--tokenizer", "other")
    assert "their tokens differ" in refused("--base", "base", "--tokenizer", "bytes")
    Path("base/tokenizer.json").rename("tokenizer.json")
    assert "has no tokenizer" in refused("--base", "base")
    cases.save_tokenizer("larger", size=50)
    assert "40 tokens to its 50" in refused("--base", "base", "--tokenizer", "larger")
    options = ["--tokenizer", "tokenizer.json", "--steps", 0, "--subsample", 20]
    assert run("lm", "corpus.txt", "--base", "base", "--out", "run", *options).status == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_weights_for_another_base(refused):
    from peft import LoraConfig, get_peft_model

    def adapter(name, **changes):
        cases.save(cases.random_model("gpt2", seed=5, **changes), name)
        get_peft_model(cases.loaded(name), LoraConfig(r=2)).save_pretrained("adapter")

    both = ("--base", "base", "--trained", "adapter")
    adapter("sibling")
    assert "the adapter is for another base, 'sibling'" in refused(*both)
    assert "needs its base (it names 'sibling')" in refused("--trained", "adapter")
    for changes in ({"n_embd": 8}, {"n_layer": 1}, {"n_layer": 3}):
        adapter("unlike", **changes)
        edit("adapter/adapter_config.json", base_model_name_or_path=None)
        assert "the adapter is for another base" in refused(*both)
    edit("sibling/config.json", activation_function="relu")
    assert "config is not the base's" in refused("--base", "base", "--trained", "sibling")


def test_flags_that_do_not_combine(refused):
    assert "describe a new network" in refused("--base", "base", "--recipe", "paper")
    assert "not trained further" in refused("--trained", "base", "--steps", 5)
    assert "the model's own folder" in refused("--base", "base", "--out", "base", "--overwrite")


@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
def test_a_base_whose_hash_has_changed(run, file):
    if file == "config.json":
        edit("base/config.json", layer_norm_epsilon=0.1)
    else:
        cases.random_model("gpt2", seed=9).save_pretrained("other")
        shutil.copy("other/model.safetensors", "base")
    for command in (["verify", "subspace", "--data"], ["score", "subspace"]):
        status, _, err = run(*command, "corpus.txt")
        assert (status, "weights and config has changed" in err) == (1, True)
    assert run("verify", "subspace", "--base", "base").status == 1


def test_a_base_that_has_moved(run):
    Path("base").rename("moved")
    assert run("verify", "changed").status == 0
    status, _, err = run("verify", "changed", "--data", "corpus.txt")
    assert (status, "give its folder with --base" in err) == (2, True)
    for command in (["verify", "--data"], ["score"], ["report", "--out", "page.html", "--data"]):
        assert run(command[0], "changed", *command[1:], "corpus.txt", "--base", "moved").status == 0
    assert "with hash" in Path("page.html").read_text(encoding="utf-8")
    assert "has no base model" in run("verify", SAVED / "paper", "--base", "moved").err


def test_a_certificate_alone_fetches_only_small_weights_at_its_revision(hub):
    pin = ON_HUB.model_copy(update={"digest": files.digest_of(Path("base"))})
    assert files.find_again(pin, Path(), None) == Path("base")
    [wanted] = hub.fetched
    assert wanted["revision"] == pin.revision
    assert all(each.endswith((".json", ".safetensors")) for each in wanted["allow_patterns"])
    hub.size = 10**10
    with pytest.raises(riskcert.InputError, match=r"10\.0 GB; to allow that"):
        files.find_again(pin, Path(), None)
    assert len(hub.fetched) == 1
    assert files.find_again(pin, Path(), pin.name) == Path("base")


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "https://example.invalid/model", "revision": "a" * 40},
        {"name": "../model", "revision": "a" * 40},
        {"name": "owner/model", "revision": "main"},
        {"name": "model", "folder": "//host/share"},
    ],
)
def test_a_certificate_names_no_other_kind_of_place(fields):
    with pytest.raises(ValidationError):
        BaseSummary(digest="0" * 64, **fields)


def test_the_declaration_cannot_be_dropped_or_called_checked():
    saved = riskcert.load("subspace/certificate.json")
    others = tuple(each for each in saved.assumptions if each.kind != "unseen-base")
    [unseen] = set(saved.assumptions) - set(others)
    for assumptions in (others, (*others, unseen.model_copy(update={"status": "checked"}))):
        with pytest.raises(riskcert.VerificationError, match="unseen-base"):
            riskcert.verify(saved.model_copy(update={"assumptions": assumptions}).sealed())
    # Nor can the base be dropped with it, since the message then has nothing to change.
    language = saved.evidence.language.model_copy(update={"base": None})
    evidence = saved.evidence.model_copy(update={"language": language})
    hidden = saved.model_copy(update={"assumptions": others, "evidence": evidence}).sealed()
    with pytest.raises(riskcert.VerificationError, match="changes a base model"):
        riskcert.verify(hidden, "corpus.txt", folder="subspace")
    with pytest.raises(MessageError):
        decode(Path("changed/model.bin").read_bytes())

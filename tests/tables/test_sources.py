"""Tables through the real command: piped, named by a row, and with empty columns."""

import json

import pytest

from tests.support import CORPORA, saved

TEXTS = 'id,text,label\n7,"claim your\nprize",spam\n8,lunch at noon,ham\n9,cheap pills,ham\n'


def test_a_piped_table_is_read_as_one(sample, tmp_path):
    expected = sample.scores(saved(tmp_path / "texts.csv", TEXTS))
    rows = sample.rows("classify", stdin=TEXTS)
    assert [row["source"] for row in rows] == ["-:3", "-:4", "-:5"]
    assert [row["log_odds"] for row in rows] == expected
    array = saved(tmp_path / "texts.json", json.dumps([{"text": "lunch at noon"}], indent=1))
    assert sample.scores(array) == expected[1:2]


def test_a_table_under_another_name_is_never_one_message(trained, tmp_path):
    path = saved(tmp_path / "texts.txt", TEXTS)
    assert "--csv" in trained("classify", path, status=65).err
    assert "--text-column" in trained("train", "--spam", "-", stdin=TEXTS, status=65).err
    assert trained.scores(f"{path}:4") == trained.scores("--text-column", "text", path)[1:2]


def test_a_printed_row_is_accepted_back(sample, tmp_path):
    path = saved(tmp_path / "texts.csv", TEXTS)
    first = sample.rows("classify", path)[0]
    assert sample.json("classify", first["source"]) == first
    assert sample.json("explain", first["source"])["log_odds"] == first["log_odds"]
    assert "there is no" in sample("classify", f"{path}:1", status=65).err


def test_a_row_is_corrected_by_its_name(spamnb, tmp_path):
    path = saved(tmp_path / "texts.csv", TEXTS)
    spamnb("train", path)
    spamnb("train", "--spam", f"{path}:5", "--forget", f"{path}:3")
    assert spamnb.labels() == {"ham": 1, "spam": 1}
    spamnb("train", f"{path}:3")
    assert spamnb.labels() == {"ham": 1, "spam": 2}


def test_an_empty_column_is_left_out_and_a_row_of_features_can_be_named(spamnb, tmp_path):
    loans = CORPORA / "loans.csv"
    header, *lines = (line.split(",") for line in loans.read_text().splitlines())
    rows = [header, *([*cells[:3], "", cells[4]] for cells in lines)]
    rows[1][0] = "n/a"
    spamnb("train", "--kind", "mixed", saved(tmp_path / "a.csv", "\n".join(map(",".join, rows))))
    whole = spamnb("classify", "--csv", loans).out.splitlines()
    assert len(whole) == 61
    assert spamnb("classify", "--csv", f"{loans}:9").out.splitlines() == [whole[0], whole[8]]


def test_empty_cells_past_the_last_column_do_not_shift_the_verdict(spamnb, tmp_path):
    weather = CORPORA / "weather.csv"
    spamnb("train", "--kind", "categorical", weather)
    ragged = saved(tmp_path / "ragged.csv", weather.read_text().replace(",no\n", ",no,,\n"))
    assert spamnb("classify", "--csv", ragged).out == spamnb("classify", "--csv", weather).out


@pytest.mark.parametrize(
    ("table", "how"),
    [
        ("id,text\n1,win cash now\n2,cheap pills for you\n", ["--spam"]),
        ("id,date,text\n1,May,win cash now\n2,June,cheap pills for you\n", ["--spam"]),
        ("v1,v2\nx,win cash now\ny,lunch at noon today\n", []),
        ("x,y\n1,2.5\n2,3.5\n3,1.5\n", ["--kind", "gaussian", "--label", "Rare"]),
        ("x,y\n1,a\n2,b\n3,a\n", ["--kind", "gaussian"]),
    ],
)
def test_a_table_is_forgotten_after_it_has_moved(spamnb, tmp_path, table, how):
    path = saved(tmp_path / "old.csv", table)
    spamnb("train", *how, path)
    assert "forgotten" in spamnb("train", "--forget", path.rename(tmp_path / "new.csv")).out
    assert not any(spamnb.labels().values())

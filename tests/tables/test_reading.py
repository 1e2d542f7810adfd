import csv
import gzip
import io
import json
import random

import numpy as np
import pytest

from spamnb.errors import DataError, SpamnbError, UsageError
from spamnb.sources.files import start_reading
from spamnb.tables import ColumnChoice, delimited, feature_rows
from spamnb.tables.feature_rows import labelled_features
from spamnb.tables.numbers import column_of
from spamnb.tables.rows import labelled_texts
from spamnb.tables.sniffing import looks_like_table
from spamnb.tables.table import Table
from tests.support import CORPORA, saved

ROWS = [
    ["spam", "Win £100 now, or never"],
    ["ham", 'She said "café"; then left'],
    ["ham", "see you\nat the door"],
    ["spam", "text"],
]


def written(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def table(data, name="table.csv"):
    data = data if isinstance(data, bytes) else data.encode()
    return Table(name, *start_reading(name, io.BytesIO(data)))


def read(data, choice=None):
    messages = labelled_texts(table(data), choice or ColumnChoice(), None)
    return [[message.label, message.data] for message in messages]


CLEAN = written([["label", "text"], *ROWS])
OBJECTS = [{"label": label, "text": text} for label, text in ROWS]
NUMERIC = {"spam": 1, "ham": 0}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")),
        gzip.compress(CLEAN.encode(), mtime=0),  # a timestamp would change the test's id
        *(written([["Label", "TEXT"], *ROWS], delimiter=mark) for mark in ";\t|"),
        written(ROWS),
        written([["v1", "v2", "", ""], *([*row, "", ""] for row in ROWS)]),
        written(
            [["My export"], [], ["Made on Jan 2", " 2027"], ["class", "sms"], [], *ROWS, ["", ""]]
        ),
        written(
            [["id", "message", "category"], *([n, t, k.upper()] for n, (k, t) in enumerate(ROWS))]
        ),
        written([["a", "b"], *([text, NUMERIC[label]] for label, text in ROWS)]),
        CLEAN.replace("ham,", "Not Spam,"),
        written([["text", "class", "type"], *([text, NUMERIC[k], "sms"] for k, text in ROWS)]),
        written([["label", "text"], *ROWS[:2]])
        + "\ufeff"
        + written([["label", "text"], *ROWS[2:]]),
        written(
            [["email", "message", "label"], *([f"{'a' * 40}@example.com", t, k] for k, t in ROWS)]
        ),
        "sep=;\n" + written([["label", "text"], *ROWS], delimiter=";"),
        "\n".join(json.dumps({"text": text, "label": NUMERIC[label]}) for label, text in ROWS),
        *(json.dumps(OBJECTS, indent=indent) for indent in (None, 1)),
        json.dumps({"count": 4, "data": OBJECTS}),
        "\n".join(json.dumps(own, indent=2) for own in OBJECTS),
        json.dumps({key: dict(enumerate(own[key] for own in OBJECTS)) for key in OBJECTS[0]}),
    ],
    ids=lambda data: repr(data[:25]),
)
def test_as_people_save_it(data):
    assert read(data) == ROWS


@pytest.mark.parametrize(
    "data",
    [
        "sport,the match was won\nnews,a vote was held\nnews,the bill has passed\n",
        "win a free prize now\nemail\nsee you soon\n",
        "20,,no\n21,5,no\n30,6,yes\n",
        ",age,bought\n0,20,no\n1,21,no\n2,30,yes\n",
        'label\ttext\nham\t"hello\nspam\the is 6"\nham\ta\tb\n',
    ],
)
def test_no_row_is_taken_for_a_title_or_swallowed(data):
    assert len(list(table(data).rows())) == 3


def test_subjects_are_read_unless_the_text_is_named():
    data = "subject,body,label\nYou won,claim it now,spam\nLunch,see you there,ham\n"
    assert read(data)[0] == ["spam", "You won\nclaim it now"]
    assert read(data, ColumnChoice("body"))[0] == ["spam", "claim it now"]


def test_a_subject_that_is_the_label_is_not_read():
    assert read("text,subject\nadd it up,maths\nwho won,history\n")[0] == ["maths", "add it up"]


def test_one_column_with_unquoted_commas():
    lines = ["Win cash now,call today", "Hi,you have been chosen", "Dear user,pay up"]
    messages = labelled_texts(table("\n".join(["message", *lines])), ColumnChoice(), "spam")
    assert [message.data for message in messages] == lines
    assert read("SMS\n" + written(ROWS)) == ROWS


def test_a_stray_nul_does_not_make_a_table_binary():
    assert len(read(CLEAN + "ham,padded\0\n")) == 5


def test_tabs_with_no_quoting():
    rows = [["ham", '"Hello'], ["spam", "win"], ["ham", 'bye"'], ["ham", "ok"]]
    assert read("".join(f"{label}\t{text}\n" for label, text in rows)) == rows


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN + 'ham,"never closed\nspam,x\n', "row 7"),
        (CLEAN + "spma,oops\n", "row 7: the label 'spma'"),
        ("v1,v2\nham.,see you at the door\nham,ok\nspam,win\n", "row 2: the label 'ham.'"),
        (CLEAN + ",oops\n", "row 7: no label"),
        ("text,label\n" + "win,1\nhi,0\n" * 3 + "oops,11\n", "row 8: the label '11'"),
        ("text,label\n" + "win,1\nhi,0\n" * 3 + "win,1,0\n", "row 8: 3 cells"),
        ("category,text,spam\nads,win it,1\nhome,hi mum,0\n", "--label-column"),
        ("label,a,b\nspam,one two,six ten\nham,red cat,big dog\n", "--text-column"),
        ('{"text": "a", "label": "ham"}\n[1]\n', "row 2"),
        ('[{"text": "a", "label": "ham"},\n{"text": "b"]', "not valid JSON.*line 2"),
        (b"PK\x03\x04" + bytes(40), "save it as CSV"),
    ],
)
def test_the_cause_is_named(data, cause):
    with pytest.raises((DataError, UsageError), match=cause):
        read(data)


def test_the_label_of_a_feature_table():
    def labels(header, rows):
        return labelled_features(table(header + rows * 5), ColumnChoice(), None).label_names

    assert labels("a,b,play\n", "1,x,Oui\n2,y,OUI\n3,z,café\n4,z,cafe\u0301\n") == ["Oui", "café"]
    assert labels("label,a,b\n", "p,1,x\nq,2,y\n") == ["p", "q"]
    assert labels("paid,age\n", "".join(f"{('no', 'yes')[n % 2]},{n}\n" for n in range(150))) == [
        "no",
        "yes",
    ]
    for header, rows in [
        ("play,outlook\n", "yes,sun\nno,rain\nno,fog\n"),
        ("a,play,note\n", "1,p,checked\n2,q,checked\n"),
        ("class,survived\n", "first,1\nthird,0\n"),
    ]:
        with pytest.raises(UsageError, match="--label-column"):
            labels(header, rows)


def test_columns_by_name_or_number():
    data = "label,a,b\nspam,one two,six ten\nham,red cat,big dog\n"
    assert read(data, ColumnChoice("B")) == read(data, ColumnChoice("3", "1"))
    assert read(data, ColumnChoice("B")) == [["spam", "six ten"], ["ham", "big dog"]]


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1.5", " 2 ", "", "-3e2"], ",", [1.5, 2, np.nan, -300]),
        (["1,5", "1,234", "2.000,25"], ",", [1.5, 1.234, 2000.25]),
        (["7", "NaN", "NA", " n/a"], ",", [7, np.nan, np.nan, np.nan]),
        (["1,5", "#N/A"], ";", [1.5, np.nan]),
        (["NA"], ",", [np.nan]),
        (["1,234", "7"], ";", [1.234, 7]),
        (["1,234.5", "19,000"], ",", [1234.5, 19000]),
        (["19 000", "1\u00a0200,5"], ";", [19000, 1200.5]),
    ],
)
def test_numbers(cells, separator, expected):
    column = column_of(cells, range(len(cells)), "", separator)
    np.testing.assert_array_equal(column.as_numbers(), expected)


@pytest.mark.parametrize(
    ("cells", "separator", "cause"),
    [
        (["7", "19,000"], ",", "thousands or decimals"),
        (["7", "19.000"], ";", "thousands or decimals"),
        (["7", "inf"], ",", "not a number"),
        (["7", "1e999"], ",", "not a number"),
    ],
)
def test_doubtful_numbers(cells, separator, cause):
    with pytest.raises(DataError, match=f"row 3: .*{cause}"):
        column_of(cells, [2, 3], "row {}", separator).as_numbers()


def test_na_among_words_is_a_category():
    assert column_of(["EU", "NA"], [2, 3], "", ",").as_categories()[0] == ["eu", "na"]
    with pytest.raises(DataError, match="row 4: 'l2'"):
        column_of(["7", "NA", "l2", "8"], range(2, 6), "row {}", ",").as_numbers()


def test_rows_are_the_same_wherever_blocks_end(monkeypatch):
    chance = random.Random(5)
    odd = ["", "1,,x,p", "NA,2,x,q", '3,4,"y\ny",p', "a,b,c,label", " 5, 6, z, q", "7,8,x,p,"]
    lines = [f"{n},{n / 8},{'xy'[n % 2]},{'pq'[n % 3 > 0]}" for n in range(400)]
    for line in odd * 2:
        lines.insert(chance.randrange(1, 400), line)
    data = "\n".join(["a,b,c,label", *lines])

    def cells():
        columns, names, labels = labelled_features(table(data), ColumnChoice(), None)
        return [
            [own.cell(row) for own in columns.values()] + [names[label]]
            for row, label in enumerate(labels)
        ]

    whole, rows = cells(), list(table(data).rows())
    assert len(whole) == 410 and whole[0] == ["0", "0", "x", "p"]
    for size in (1, 20, 150, 900):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
        assert (cells(), list(table(data).rows())) == (whole, rows)


@pytest.mark.parametrize("separator", ",;\t")
def test_numpy_cuts_a_block_as_csv_does(monkeypatch, separator):
    def features():
        columns, names, labels = labelled_features(table(data), ColumnChoice(), None)
        cells = [[own.cell(row) for row in range(len(labels))] for own in columns.values()]
        return cells, [names[own] for own in labels]

    chance, header = random.Random(1), ["size", "colour", "label"]
    choices = ["1.5", "2", " 3", "", "NA"], ["red", " Blue ", "", "#1"], ["yes", " no"]
    rows = [list(map(chance.choice, choices)) for _ in range(1500)]
    odd = [header, ["\ufeffsize", *header[1:]], ["", " ", ""], [], ["1", "red", "yes", ""]]
    for row in odd * 4:
        rows.insert(chance.randrange(300, len(rows)), row)
    data = "".join(separator.join(row) + "\r\n" for row in [header, *rows])
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    by_numpy = features()
    monkeypatch.setattr(feature_rows, "cut_by_numpy", lambda *_: None)
    assert by_numpy == features() and len(by_numpy[1]) == 1504


@pytest.mark.parametrize(
    "data",
    [CLEAN, written(ROWS), json.dumps(OBJECTS), "text\nwin now\n", "id;tweet\n1;hi\n2;win\n"],
    ids=range(5),
)
def test_a_table_is_known_without_its_name(data):
    assert looks_like_table(data.encode())


@pytest.mark.parametrize(
    "text",
    [
        "win, now",
        "Hi, Bob\nSee you, soon\nBye, Al\n",
        "Dear Bob,\nyour message,\nat last,\n",
        "Message\nYou have won a prize, call now\n",
        "[1] see the link\n[2] and this",
        "Win $1,000 now\nOr $2,000 later\nOr $3,000 never\n",
        "a" * 99_000,
    ],
    ids=range(7),
)
def test_prose_is_no_table(text):
    assert not looks_like_table(text.encode())


def test_mutated_tables_give_rows_or_an_error():
    chance = random.Random(4)
    seeds = [CLEAN, (CORPORA / "loans.csv").read_text()[:300], '{"text": "a", "label": 1}\n']
    outcomes = set()
    for _ in range(1000):
        data = list(chance.choice(seeds))
        for _ in range(chance.randrange(8)):
            at = chance.randrange(len(data) + 1)
            data[at : at + chance.randrange(30)] = chance.choice('",;\t\n\r1.{é')
        reader = chance.choice([labelled_texts, labelled_features])
        try:
            reader(table("".join(data)), ColumnChoice(), None)
            outcomes.add("read")
        except SpamnbError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(("name", "ham"), [("SMSSpamCollection", 4827), ("spam.csv", 4825)])
def test_sms_loads_whole(spamnb, corpus, name, ham):
    spamnb("train", corpus("sms") / name)
    assert spamnb.labels() == {"ham": ham, "spam": 747}


def test_a_table_counts_whole_and_replaces_itself(spamnb, tmp_path):
    path = saved(tmp_path / "a.csv", "label,text\nspam,win\nspam,win\nham,hi\n")
    copy = saved(tmp_path / "b.csv", path.read_bytes())
    spamnb("train", path, copy)
    assert spamnb.labels() == {"ham": 1, "spam": 2}
    spamnb("train", "--forget", copy)
    spamnb("train", path)
    spamnb("train", saved(path, "label,text\nspam,win\nham,hi\nham,bye\n"))
    assert spamnb.labels() == {"ham": 2, "spam": 1}
    spamnb("train", saved(copy, "label,text\nspam,win\n"))
    assert spamnb.labels() == {"ham": 2, "spam": 2}


def test_a_label_on_the_command_line(spamnb, tmp_path):
    refused = spamnb("train", "--spam", saved(tmp_path / "own.csv", CLEAN), status=64)
    assert "labels of its own" in refused.err
    spamnb("train", "--spam", saved(tmp_path / "bare.csv", "text\nwin now\nfree, today\n"))
    assert spamnb.labels() == {"spam": 2}


@pytest.mark.parametrize("name", ["purchases", "loans", "weather"])
def test_features_are_not_taken_for_text(spamnb, name):
    assert "--kind mixed" in spamnb("train", CORPORA / f"{name}.csv", status=64).err

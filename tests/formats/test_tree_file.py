import openpyxl
import pytest

import gatewright as gw

HEADER = "Parent_Gate,Gate,X_axis,Y_axis\n"
EXPECTED = [("Lymph", ["FSC", "SSC"]), ("Lymph/CD3+", ["CD3"])]


def read(tmp_path, text):
    (tmp_path / "tree.csv").write_text(text)
    return described(tmp_path / "tree.csv")


def described(path):
    return [(p.path, [axis.channel for axis in p.axes]) for p in gw.read_gates(path).strategy]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ",Lymph,FSC,SSC\nLymph,CD3+,CD3,\n",
        ",Parent_Gate,Gate,X_axis,Y_axis\n0,None,Lymph,FSC,SSC\n1,Lymph,CD3+,CD3,None\n",
        "My tree\n\ngate;parent gate;x axis;Y AXIS\nCD3+;lymph;CD3\n;;;\n Lymph ;root;FSC;SSC\n",
    ],
)
def test_a_tree_reads_the_same_however_it_was_typed(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


def test_a_tree_on_any_page_of_an_excel_file(tmp_path):
    book = openpyxl.Workbook()
    page = book.create_sheet()
    for row in (HEADER.strip().split(","), [None, "Lymph", "FSC", "SSC"], ["Lymph", "CD3+", "CD3"]):
        page.append(row)
    book.save(tmp_path / "tree.xlsx")
    assert described(tmp_path / "tree.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "B,A,x,y\nA,B,x,y\n", "cycle of parents: A -> B -> A"),
        (HEADER + "A,A,x,y\n", "cycle of parents: A -> A"),
        (HEADER + ",Lymph,x,y\nLymp,T,x,y\n", "line 3: the parent 'Lymp' is not a gate. Closest"),
        (HEADER + ",A,x,y\n,A,x,z\n", "two gates are called 'A'"),
        (HEADER + ",A,,\n", "line 2: a gate needs a name, and one axis"),
        (HEADER, "no gates"),
        ("a,b\n1,2\n", "no header row with Parent_Gate"),
    ],
)
def test_a_bad_tree_names_its_fault(tmp_path, text, cause):
    with pytest.raises(gw.InputError, match=f"tree.csv.*{cause}"):
        read(tmp_path, text)

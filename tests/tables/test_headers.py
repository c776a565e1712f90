"""Settings, titles and notes are neither names nor data, and a doubtful header gets a remark."""

import pytest

X = list(range(400, 520, 10))


def rows(separator, width):
    return "".join(separator.join(str(x + k / 4) for k in range(width)) + "\n" for x in X)


def numbered(width):
    return tuple(f"c{k + 1}" for k in range(width))


@pytest.mark.parametrize(
    ("above", "separator", "names", "remark"),
    [
        ('"LOW:  400NM  1.5E-02"\n"HIGH:  510NM  4.5E-01"\n', "  ", ("x", "y"), ""),
        ("Title:\tmV\nRate:\t2.5\nGain:\t0.001\n", "\t", ("x",), "one series"),
        ("Rate = 2.5\nGain = 7\n", ",", ("x",), "one series"),
        ("@1/2/2001\n@10:20:30\n", ",", ("x",), "one series"),
        ("Operator\tAnn\nFile\trun.001\nBegin\n", "\t", numbered(3), "No names"),
        ("Time  /  Length\n", "   ", numbered(3), "No names"),
        ("Demo\n12 0 0 0 0 0\n0.5 1.5 2.5 0\n", " ", numbered(3), "numbers above"),
        ("Demo\n12 0 0 0 0 0\n0 0 0 0\n3 (F8.2)\n", " ", numbered(3), "numbers above"),
        ("Press    Volume @ STP    Tol\n\nTorr   cc\n\n", "    ", ("Press", "Volume @ STP", "Tol"), "Torr"),
        ("t,u,v,w\nConst=,4,Area,18\nConst=,5,Mass,1\n", ",", ("t", "u", "v", "w"), "Const="),
        ("Measured:,2024-01-02,Measured:,2024-01-03\nV,mA,V,mA\n", ",", ("V", "mA", "V_2", "mA_2"), ""),
        ("UV,,Cond,\nml,AU,ml,mS\n", ",", ("UV (ml)", "UV (AU)", "Cond (ml)", "Cond (mS)"), ""),
    ],
)
def test_what_stands_above_the_data(table_of, above, separator, names, remark):
    table = table_of(above + rows(separator, len(names)))
    assert table.names == names
    assert table[names[0]].tolist() == X
    assert remark in " ".join(table.remarks)


@pytest.mark.parametrize("end", ["", "\t", "\t\t"])
def test_names_between_spaces_above_cells_between_tabs(table_of, end):
    table = table_of("Angle:\t105\n\nLag time     g\n" + rows("\t", 2).replace("\n", end + "\n"))
    assert table.names == ("Lag time", "g") and table["Lag time"].tolist() == X


def test_a_record_above_narrower_data_is_pointed_out(table_of):
    text = "Sample,Channel,Method\nfirst,red,fast\n" + rows(",", 2)
    assert "header=0" in table_of(text).remarks[0]
    assert table_of(text, header=0).names == ("x", "y")
    assert not table_of("t,v,note,flag\n" + rows(",", 2)).remarks


@pytest.mark.parametrize("note", ["End time,,2024-01-02 09:11", "Made by,Demo"])
def test_a_note_below_labelled_rows_is_left_out(table_of, note):
    body = "".join(f"A,on,{line}\n" for line in rows(",", 12).split())
    table = table_of(f"well,state,{','.join('abcdefghijkl')}\n{body}\n{note}\n")
    assert len(table) == len(X) and "footer" in table.remarks[-1]

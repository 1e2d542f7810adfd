"""Tables of features and their models, as the plain data that is stored."""

import io
import pickle
from typing import Any

from spamnb import zstd
from spamnb.store.plain_data import load_plain, pack_array, unpack_array
from spamnb.tables.columns import Column, FeatureTable
from spamnb.tables.feature_model import Categorical, FeatureModel, Gaussian

ZSTD_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: -1,  # speed over size
    zstd.CompressionParameter.checksum_flag: 1,
}


def pack_table(table: FeatureTable) -> bytes:
    """It takes the columns out of the table one by one, so that none is held twice."""
    columns = {name: pack_column(table.columns.pop(name)) for name in list(table.columns)}
    data = {
        "columns": columns,
        "label_names": table.label_names,
        "labels": pack_array(table.labels),
    }
    record = io.BytesIO()
    # Through a stream both ways, so that a large table is not held once more as its pickle.
    with zstd.open(record, "wb", options=ZSTD_OPTIONS) as file:
        pickle.dump(data, file, protocol=4)
    return record.getvalue()


def unpack_table(record: bytes) -> FeatureTable:
    with io.BufferedReader(zstd.open(io.BytesIO(record))) as file:
        data = load_plain(file)
        file.read()  # the checksum comes last
    columns = {name: unpack_column(column) for name, column in data["columns"].items()}
    return FeatureTable(columns, data["label_names"], unpack_array(data["labels"]))


def pack_column(column: Column) -> dict[str, Any]:
    numbers = None if column.numbers is None else pack_array(column.numbers)
    return {
        "numbers": numbers,
        "categories": column.categories,
        "codes": pack_array(column.codes),
        "not_a_number": column.not_a_number,
        "is_mostly_numbers": column.is_mostly_numbers,
    }


def unpack_column(data: dict[str, Any]) -> Column:
    numbers = data["numbers"] and unpack_array(data["numbers"])
    return Column(
        numbers,
        data["categories"],
        unpack_array(data["codes"]),
        data["not_a_number"],
        data["is_mostly_numbers"],
    )


def pack_features(model: FeatureModel) -> dict[str, Any]:
    features = {
        name: {"means": pack_array(feature.means), "variances": pack_array(feature.variances)}
        if isinstance(feature, Gaussian)
        else {"categories": feature.categories, "logs": pack_array(feature.logs)}
        for name, feature in model.features.items()
    }
    return {"priors": pack_array(model.priors), "features": features}


def unpack_features(data: dict[str, Any]) -> FeatureModel:
    features: dict[str, Gaussian | Categorical] = {
        name: Gaussian(unpack_array(feature["means"]), unpack_array(feature["variances"]))
        if "means" in feature
        else Categorical(feature["categories"], unpack_array(feature["logs"]))
        for name, feature in data["features"].items()
    }
    return FeatureModel(unpack_array(data["priors"]), features)

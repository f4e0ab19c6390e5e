def tag_all(tags, losses, categories, by="ada"):
    for (_, row), category in zip(losses.iterrows(), categories, strict=False):
        tags.tag(row, category, by=by)


def categories_of(tags, by):
    return tags.to_frame().query("by == @by")["category"].tolist()

"""Reading and pressing an AppTest as a user would."""

import re


def shown(elements):
    return re.sub(r"\\(.)", r"\1", " ".join(element.value for element in elements)).replace(
        "\u2060", ""
    )


def headline(app):
    assert not app.exception
    assert not shown(app.error)
    return shown(app.subheader[:1])


def labelled(widgets, start):
    return next(widget for widget in widgets if widget.label.startswith(start))


def press(app, label):
    return labelled(app.button, label).click().run()


def upload(app, text, name="visits.csv"):
    return (
        app.file_uploader[0].upload(name, text if isinstance(text, bytes) else text.encode()).run()
    )

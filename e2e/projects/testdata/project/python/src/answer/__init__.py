import six


def answer():
    return six.text_type(6 * 7)

"""The parts that the Word, PowerPoint and Excel readers are made of.

They read the files' XML, because each library loses something. Mammoth drops equations and keeps
hidden text, python-pptx runs `10⁶` together, Calamine gives no number formats, and openpyxl applies
none and drops text boxes.
"""

from resight.store.sqlite import Sqlite


def migrated(path):
    database = Sqlite(path)
    try:
        database.migrate()
    except BaseException:
        database.close()
        raise
    return database
